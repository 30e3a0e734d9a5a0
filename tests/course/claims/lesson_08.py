SHOWS = [
    r"random floats +0.0%",
    r"pixels +41.2% +13.9%",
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
]
GUESSES = [([0, 4], [2, 0], [6])]
