SHOWS = ["passes with g all ones: True", "the backward rule is wrong", r"g @ J = \[3.0, 42.0, 30.0\]"]
HOLDS = ["J.tolist() == [[3, 2, 0], [0, 4, 3]]", "np.allclose(orders['backward'](), orders['forward']())"]
GUESSES = [([3, 42, 30],)]
