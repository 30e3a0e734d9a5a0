"""Checking one answer: find it, run it in a child process, judge what comes back, and say why it fails.

This package is internal. `grading.check` is the function, so import its modules with `from ... import`.
"""
