SHOWS = ["the +3 +1 +<-- lost", "zebra +0 +0"]
HOLDS = [
    "view.causes(table) == {'unused row in gather': 0.5}",
    "looks_right(np.array([1, 10, 100]), np.array([2, 2, 0]), 3).tolist() == [100, 0, 10]",
]
GUESSES = [([8, 21, 0, 2],), ([[-10, 20, 50], [0, 0, 0]], [[0, 10], [0, 20], [0, 30]])]
