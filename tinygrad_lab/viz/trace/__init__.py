"""The trace: all that the player shows, with its words and its geometry. This package is internal."""
