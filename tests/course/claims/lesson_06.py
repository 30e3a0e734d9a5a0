SHOWS = ["<Ax, y> = 122, <x, A'y> = 74"]
HOLDS = [
    "(guess - image).abs().max() < 0.1 and (pictures['x after step 1'] - image).abs().max() > 0.5",
    "tl.autograd.functional.jacobian(convolve, tl.zeros(6)).T[2].tolist() == [3, 2, 1, 0]",
]
GUESSES = [([0, 0, 1, 10, 100], [0, 1, 10]), ([1, 12, 23, 30],)]
