SHOWS = [
    "the floats hold 2.5 but the integers hold 2\n",
    r"nudging +runs: 400",
    r"dual numbers +runs: 200",
    r"backpropagation +runs: +1 ",
]
HOLDS = [
    "np.allclose(methods['nudging'](), gradient) and np.allclose(methods['dual numbers'](), gradient)",
    "slope(np.sin, np.float32(1), np.float32(2.9e-8)) == 0",
    "abs(slope(np.sin, 1, 1e-6) - math.cos(1)) < 1e-9 < abs(slope(np.sin, 1, 1e-13) - math.cos(1))",
    "99 < (slope(np.sin, 1, 0.1) - math.cos(1)) / (slope(np.sin, 1, 0.01) - math.cos(1)) < 101",
]
GUESSES = [(-12, 9)]
