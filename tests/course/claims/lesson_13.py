SHOWS = [
    r"\(array\(\[60.\]\),\) \(array\(\[100.\]\),\)",
    r"add_op: \[\(2, 2\), \(2,\)\] -> \(2, 2\)\nmul_op: .*\nsum_op: .*\nb.grad = \[12. +8.\]",
    "No rule was found wrong by nudging",
    "The two engines agree: True",
    "of W1: zero input",
    "of W1: dead unit",
    r"the rule of tanh sends 0.75 to z\[0\], and nudging z\[0\] shows that 0.786\d* is due",
    r"h\[1\] gets 1 \+ 6 \+ 6 = 13 from its 3 uses, but .grad holds 6. Only one use was counted.",
]
HOLDS = [
    "not network._trace['marks']",
    "np.sum(~hidden.data.any(0)) == 1 and not W1.grad[:, ~hidden.data.any(0)].any()",
    # The answers to the questions at the end.
    "(v := Tensor([1.0, 2.0, 6.0], True), d := v - v.mean(), (d * d).mean().backward())"
    " and np.allclose(v.grad, [-4 / 3, -2 / 3, 2])",
    "(end := ((Tensor([[1]]) * 2 + 1) @ Tensor([1], True)).sum())"
    " and sum(bool(entry.parents) for entry in topological_sort(end)) == 2",
    "(v := Tensor([3.0], True), end := (v * v).sum(), v.data.__iadd__(1), end.backward()) and v.grad == 8",
]
GUESSES = [([[4, 2], [8, 6]], [12, 8])]
