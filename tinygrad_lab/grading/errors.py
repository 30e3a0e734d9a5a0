"""The one error that the command line shows without a traceback."""


class GradingError(ValueError):
    """A request that cannot be met. The message names the cause and the way out."""
