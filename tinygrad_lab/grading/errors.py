"""The one error that the command line and notebooks show without a traceback."""


class GradingError(ValueError):
    """A request that cannot be met. The message names the cause and the way out."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [f"GradingError: {self}"]
