SHOWS = ["<Ax, y> = 122, <x, A'y> = 74"]
HOLDS = ["(guess - image).abs().max() < 0.1"]
GUESSES = [([0, 0, 1, 10, 100], [0, 1, 10]), ([1, 12, 23, 30],)]
