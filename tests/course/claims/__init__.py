"""What each lesson's prose says of its results. `lesson_NN.py` has:

SHOWS: patterns of lines that it must show. HOLDS: facts about its variables, once it has run.
GUESSES: the right guesses for each Predict widget, worked out by hand from the lesson's text.
SOLVED, if it is there: more facts, which hold once its exercises are solved.
"""
