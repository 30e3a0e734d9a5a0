"""Optimizers: each turns the gradients that backward left in `.grad` into a change of the parameters."""

from . import lr_scheduler, swa_utils
from ._lbfgs import LBFGS
from ._optimizer import Optimizer
from ._rules import SGD, Adadelta, Adagrad, Adam, AdamW, Muon, RMSprop

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Muon",
    "Optimizer",
    "RMSprop",
    "lr_scheduler",
    "swa_utils",
]
