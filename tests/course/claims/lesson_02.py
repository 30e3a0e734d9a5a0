SHOWS = [
    r"w \(\): 0.5 \| gradient 1.57",
    r"tl.sin .* \[-3\. +-1\.62\]",
    r"CarelessSin .* times -3: \[1\. +0\.54\]",
]
HOLDS = [
    "4.5e-5 < tl.autograd.grad(neuron(w := tl.tensor(0.5, requires_grad=True), 2, 5), w)[0] < 5.5e-5",
    "[route.amount for route in viz.show(loss).routes('x')] == [-8, -12]",
]
GUESSES = [([30, 0], [20, -1]), (-1, 8, -20)]
