SHOWS = ["with the mask: 0% of the gradient is in the future"]
HOLDS = [
    "text_loss < pair_loss - 0.5 and cheat_loss < text_loss / 2",
    "sizes[CONTEXT // 2 + 1 :].sum() > 0.3 * sizes.sum()",
    "len(write(model, 50)) > 50 and ' the ' in write(model, 600)",
]
GUESSES = [(10, 6), ([[0.5], [0.5]], [[-2, 2]], [[-4]], [[0, 0]])]
