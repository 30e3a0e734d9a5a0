SHOWS = [r"tl.sin .* \[-3\. +-1\.62\]", r"CarelessSin .* times -3: \[1\. +0\.54\]"]
HOLDS = []
GUESSES = [([30, 0], [20, -1]), (-1, 8, -20)]
