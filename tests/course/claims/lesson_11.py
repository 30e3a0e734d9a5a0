SHOWS = ["along a shift: +0.000000000000", "along a stretch: 0.000000000000"]
HOLDS = [
    "cnn_accuracy >= 0.97",
    "(reads['random'] == test_y).float().mean() > 0.9 > 0.7 > (reads['uphill'] == test_y).float().mean()",
]
GUESSES = [([123, 234], [200, -80, -8, -1]), ([0, 0],)]
