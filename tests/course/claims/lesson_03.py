SHOWS = [r"engine: root 1.414213562, slope 0.353553391", "after 131,071 visits", "hasty:  9.0\nsorted: 33.0"]
HOLDS = []
GUESSES = [(11, 33)]
