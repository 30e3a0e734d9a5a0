"""The code that shares a process with a learner's answer.

It imports NumPy and the standard library only, so a worker can load it without the engine, the
solutions or the rest of the grader. It reports what an answer did and never judges it.
"""
