SHOWS = [
    "Right: 15 gradients checked",
    "first wrong gradient is that of z: a missing path: nothing is added for its use in mean[.]",
    "Right: 3 gradients checked",
    "100%: round-off",
]
HOLDS = [
    "accuracy > 0.95",
    "verdict.first_wrong is z and [c.value.name for c in verdict.checked if c.mistake] == ['z', 'w1']",
    "0.2 < np.mean(found['hidden'] == 0) < np.mean(found['scaled'] == 0) and found['z'].all()",
    "np.allclose(tl.autograd.grad(energy, features)[0].numpy(), features.detach().numpy())",
    # The first question: one slip at `hidden` makes ten more gradients wrong.
    "[later := list(found)[list(found).index('hidden') :]] and len(later) == 11",
    "'hidden: off by a factor of 0.75' in audit(found | {k: 0.75 * found[k] for k in later}).message",
    # The third: a batch of one.
    "not by_hand(*(part[:1] for part in batch), p, **start)['w1'].any()",
    # The worked example of batch norm, tensor by tensor.
    "[a := tl.tensor([0.0, 0, 4, 4], requires_grad=True), m := a.mean(), c := a - m, v := (c**2).mean()]",
    "[s := v.sqrt(), first := (c / s)[0] * 8]",
    "viz.check_gradients(first, {s: 4, v: 1, c: [3, -1, 1, 1], m: -4, a: [2, -2, 0, 0]})",
    # That of the convolution.
    "[a := tl.tensor([1.0, 2]).view(1, 2, 1, 1), k := tl.arange(3.0, 7).view(2, 2, 1, 1)]",
    "[sent := conv_rule(np.reshape([10.0, 1], (1, 2, 1, 1)), a.numpy(), k.numpy(), 1, 0)]",
    "[part.ravel().tolist() for part in sent[:2]] == [[35, 46], [10, 20, 1, 2]]",
]
GUESSES = [([5, -3, -2], [10, 0, -4])]
