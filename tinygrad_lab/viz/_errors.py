import numpy as np


class TooLargeError(ValueError):
    """The graph, or what was asked of it, is past one of the visualizer's stated limits."""


class NotKnown(TooLargeError):
    """A rule cannot be run. Its words go on from "It depends on", as the reason for unknown gradients."""

    START = "It depends on "

    def __init__(self, reason: str) -> None:
        super().__init__(self.START + reason.removeprefix(self.START))


class WrongShape(ValueError):
    """A rule returned a gradient of another shape than its operand, in an engine that does not mend that."""

    def __init__(self, operand: int, returned: np.ndarray) -> None:
        super().__init__(f"A rule returned shape {returned.shape}, which is not that of operand {operand}.")
        self.operand, self.returned = operand, returned
