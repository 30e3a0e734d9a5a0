SHOWS = [
    "loss inf",
    "exp gave inf",
    r"in notebook cell \d+, line 10",
    "the push is 0.99995",
    "the push is 0.00009",
]
HOLDS = ["accuracy > 0.96"]
GUESSES = [([-0.8, 0.2, 0.2, 0.4],)]
