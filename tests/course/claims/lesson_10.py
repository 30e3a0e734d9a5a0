SHOWS = [r"of the first layer's weights: zero input", r"of the first layer's weights: dead"]
HOLDS = [
    "left['momentum'] < left['plain'] / 3",
    "moons_accuracy >= 0.97 and mlp_accuracy >= 0.975",
    "not smoothing or 0.5 <= run.loss < 0.6",
    "len(fit_x) == 1047 and len(valid_x) == 300",
    "score(sick, valid_x, valid_y) < 0.15 and before.flags['Linear 0'] == 'vanishing'",
    "score(cured, valid_x, valid_y) > 0.85 and not after.flags",
]
GUESSES = [([-10, 25],)]
