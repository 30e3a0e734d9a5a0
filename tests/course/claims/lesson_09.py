SHOWS = [
    "loss inf",
    "exp gave inf",
    r"in notebook cell \d+, line 10",
    "agree with the engine: True",
    r"No gradient for \d+% of W: zero input",
    "the push is 0.99995",
    "the push is 0.00009",
]
HOLDS = [
    "accuracy > 0.95 and validation[best] > 0.02 + max(validation[0.02], validation[0.2])",
    "all(min(k // 8, k % 8, 7 - k // 8, 7 - k % 8) <= 1 for k in np.flatnonzero(~train_x[:64].any(0)))",
    "round(F.cross_entropy(tl.eye(10), tl.arange(10)).item(), 2) == 1.46",
]
GUESSES = [([-0.8, 0.2, 0.2, 0.4],)]
