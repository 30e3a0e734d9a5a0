SHOWS = [
    "along a shift: +0.000000000000",
    "along a stretch: 0.000000000000",
    "A CNN on digits: .*\n  No findings",
    r"kernel \(1, 1, 2, 2\): .* gradient 14 ",
    r"x \(1, 5\): .* gradient 0 11 0 0 100",
    r"x \(5,\): .* gradient 3.75 −1.25 −1.25 −1.25 (0|−?[\d.]+e-\d+)\n",
    "Gradient flow through Sequential, max_pool, Sequential and",  # so the max-pool is a step of its own
    "no gradient: lost a maximum in max_pool2d",
    "no gradient: lost a tie in max_pool2d",
]
HOLDS = [
    "cnn_accuracy >= 0.97",
    "abs(sum(view.causes(found).values()) - 0.75) < 0.01",
    "(F.max_pool2d(found, 2) == 0).float().mean() * 0.75 > view.causes(found)"
    "['lost a tie in max_pool2d (cnn.4)'] / 2",
    "(reads['random'] == test_y).float().mean() > 0.9 > 0.7 > (reads['uphill'] == test_y).float().mean()",
    "(influence['kernel 2, stride 2'] == 1).all() and influence['kernel 3, stride 1'][4:12, 4:12].std() == 0",
    "influence['kernel 3, stride 2'][4:12, 4:12].std() > 0",
    "influence['kernel 2, stride 3'][4:12, 4:12].min() == 0",
    # The worked example of layer norm's weight.
    "[k := tl.full((5,), 2.0, requires_grad=True), row := tl.tensor([0.0, 0, 0, 0, 5], requires_grad=True)]",
    "(F.layer_norm(row, (5,), k, eps=0.0)[0] * 5).backward() is None",
    "np.allclose([k.grad[0].item(), row.grad[0].item()], [-2.5, 3.75])",
    # The worked example with stride 2.
    "[a := tl.arange(1.0, 6).requires_grad_(), k := tl.tensor([1.0, 0, 2], requires_grad=True)]",
    "F.conv1d(a[None], k[None, None], stride=2).backward(tl.tensor([[1.0, 10]])) is None",
    "(k.grad.tolist(), a.grad.tolist()) == ([31, 42, 53], [1, 0, 12, 0, 20])",
]
GUESSES = [([123, 234], [200, -80, -8, -1]), ([0, 0],)]
