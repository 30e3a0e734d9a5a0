SHOWS = []
HOLDS = [
    "moons_accuracy >= 0.98 and mlp_accuracy >= 0.97",
    "held_out(sick) < 0.15 and before.flags['Linear 0'] == 'vanishing'",
    "held_out(cured) > 0.9 and not after.flags",
]
GUESSES = [([-10, 25],)]
