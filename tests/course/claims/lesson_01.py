SHOWS = [r"nudging +runs: 400", r"dual numbers +runs: 200", r"backpropagation +runs: +1 "]
HOLDS = ["np.allclose(methods['nudging'](), gradient) and np.allclose(methods['dual numbers'](), gradient)"]
GUESSES = [(-12, 9)]
