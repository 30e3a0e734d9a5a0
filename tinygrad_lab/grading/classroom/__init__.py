"""Grading a whole class: submissions, the roster, the sandbox, reports and Gradescope."""
