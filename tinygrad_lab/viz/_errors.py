class TooLargeError(ValueError):
    """The graph, or what was asked of it, is past one of the visualizer's stated limits."""


class NotKnown(TooLargeError):
    """A rule cannot be run. Its words go on from "It depends on", as the reason for unknown gradients."""

    START = "It depends on "

    def __init__(self, reason: str) -> None:
        super().__init__(self.START + reason.removeprefix(self.START))
