"""Exercises, and a checker that names the mistake.

from tinygrad_lab import grading

grading.check(unbroadcast)        # check an answer; in a workspace it then counts for progress
grading.hint("unbroadcast")       # one more hint each time
grading.progress()                # every exercise at a glance
Value = grading.answer("Value")   # yours if it passes, else the reference, with a notice
"""

from tinygrad_lab.grading.check.catalog import Exercise
from tinygrad_lab.grading.check.learner import answer, check, exercise, exercises, hint, progress
from tinygrad_lab.grading.check.result import Progress, Result
from tinygrad_lab.grading.errors import GradingError

__all__ = [
    "Exercise",
    "GradingError",
    "Progress",
    "Result",
    "answer",
    "check",
    "exercise",
    "exercises",
    "hint",
    "progress",
]
