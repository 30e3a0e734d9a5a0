SHOWS = [
    r"random floats +0.0%",
    r"pixels +41.2% +13.9%",
    r"after convolution and ReLU +3[0-5]\.",
    r"lost a maximum in max_pool2d\n.*lost a tie in max_pool2d",
    r"first +w = \( 1.00, -0.99\) +loss 0.000",
    r"split +w = \( 0.76, +0.76\)",
    r"pytorch .* \[1.0, 0.0, 1.0\]",
    r"topos .* \[1.0, 2.0, 1.0\]",
]
HOLDS = [
    "tl.allclose(runs['first'][0][0], runs['last'][0][0], atol=1e-6)",
    "tl.allclose(runs['first'][0][0], runs['split'][0][0], atol=1e-6)",
    "(runs['all'][0][0] - usual).norm() > 0.1 * usual.norm()",
    "all(accuracy > 0.94 for results in runs.values() for _, accuracy in results)",
    "[grad.sum().item() for grad in routes.values()] == [16, 16, 16, 32]",
    "abs(sum(view.causes(channels).values()) - 0.75) < 1e-3",
    "len(train_x) + len(valid_x) == len(course.digits()[0])",
    "tl.autograd.grad(tl.where(x > 0, x.log(), 0.0).sum(), x)[0].isnan().tolist() == [False, True]",
    "tl.autograd.grad(tl.where(x > 0, x, 1.0).log().sum(), x)[0].tolist() == [0.25, 0]",
]
GUESSES = [([0, 4], [2, 0], [6])]
