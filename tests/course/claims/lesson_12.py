SHOWS = [
    "with the mask: 0% of the gradient is in the future",
    r"(?s)plain .* gradient (0\.00\d+)\n.*checkpointed .* gradient \1\n",
]
HOLDS = [
    "peaks['checkpointed'] < peaks['plain'] / 3",
    "pair_loss < blind_loss - 1 and text_loss < pair_loss - 0.4 and cheat_loss < text_loss / 2",
    "shares['without it'] > 0.3 and sizes.argmax() == middle + 1",
    "np.allclose(weights.detach().sum(2), 1) and not weights[:, future].any() and weights[:, ~future].all()",
    "not tl.autograd.grad(loss, scores)[0][:, future].any()",
    "tl.allclose(weights @ v, F.scaled_dot_product_attention(q, k, v, is_causal=True), atol=1e-5)",
    "len(write(model, 50)) > 50 and ' the ' in write(model, 600)",
    "np.array_equal(np.concatenate([train_codes, validation_codes, test_codes]), codes)",
    # A large attention is one op with a rule of its own, and a small one is not.
    "'attention' in course.tape(model.forward, tokens=tl.zeros(32, CONTEXT).long()).functions",
    "'attention' not in course.tape(model.forward, tokens=tl.zeros(1, CONTEXT).long()).functions",
]
GUESSES = [(10, 6), ([[0.5], [0.5]], [[-2, 2]], [[-4]], [[0, 0]])]
