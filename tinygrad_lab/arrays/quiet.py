"""As in PyTorch, inf and NaN are ordinary values, so ops run where NumPy does not warn of them.

NumPy keeps that setting in a context variable. Running in another context, rather than setting the
variable and setting it back, leaves nothing to undo after an error or Ctrl-C.
"""

import contextvars

import numpy as np

_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")
_QUIET.run(
    np.setbufsize, 2048
)  # NumPy copies shorter runs of cells to a buffer first; 8192 copies needlessly

quiet = _QUIET.copy  # for array code: `quiet().run(function, *arguments)`


def quiet_here() -> contextvars.Context:
    """The same for code that calls users' functions, which need the caller's own variables too."""
    context = contextvars.copy_context()
    for variable, value in _QUIET.items():
        context.run(variable.set, value)
    return context
