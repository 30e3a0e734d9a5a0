EXAMPLE = "np.array([[0, np.log(9), np.arctanh(-0.7), np.log(4)]]), np.ones((1, 1))"
STEP = "rnn_step_backward(*np.reshape([4, 0.5, 0.5, -1, 2, 0.45], (6, 1, 1)))"
BACK = f"np.hstack(backward(np.array([[[5]], [[1]]]), {EXAMPLE}))"

SHOWS = [r"why h0 has no gradient: \{'underflow[^']*': 1.0\}", "198 more rounds"]
HOLDS = [
    "checked.passed",
    "left[4.0] > 1e5 and 1e-3 < left[1.0] < 1 and left[0.5] < 1e-10",
    "all(left[gain] ** (1 / 40) < gain for gain in left) and left[4.0] ** (1 / 40) < 2",
    "(unroll(4.0)[0][-1].abs() > 0.9).float().mean() > 0.5",
    "tl.autograd.grad(loss, w, retain_graph=True)[0].norm() > 10",
    "1 < memory_norms(4)[-1] < 20 and memory_norms(0)[-1] < 1e-7",
    "min(accuracies['RNN, 3 steps'] + accuracies['LSTM, 40 steps']) > 0.95",
    "max(accuracies['RNN, 40 steps'] + accuracies['LSTM, 40 steps, forget bias 0']) < 0.6",
    # The worked examples. A gate of p has the score log(p / (1 - p)).
    f"np.allclose(np.ravel({STEP}), [6, 1.5, -3])",
    f"np.allclose(np.ravel(forward({EXAMPLE})), [0.4, 0.55], atol=0.001)",
    f"np.allclose({BACK}[0, [1, 4]], [0.36, 3.6], atol=0.005)",
]
GUESSES = [(0.5, 0.25, 0.125, 6)]
