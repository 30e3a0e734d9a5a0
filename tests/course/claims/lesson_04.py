SHOWS = ["passes with g all ones: True", "the backward rule is wrong", r"g @ J = \[3.0, 42.0, 30.0\]"]
HOLDS = []
GUESSES = [([3, 42, 30],)]
