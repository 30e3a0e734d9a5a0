SHOWS = [
    "at x = 10: 4000.0",
    r"eager: 3.0 +yours: -3.0",
    r"This function cannot be compiled\. .*if x > 0",
    r"(?s)captured:.*dead code:.*constants:.*common subexpressions:.*fusion:.*buffers:",
]
HOLDS = [
    "sum(op == 'mul' and [*map(float, operands)] == [9, 3] for op, operands, _ in small.entries) == 4",
    "[op for _, op, _ in shared].count('mul') == 3 and 'exp' not in [op for _, op, _ in shared]",
    "[mine.counts[0] - count for count in mine.counts] == [0, 2, 3]",
    "all(f' {op}(' in mine.source for op in ('permute', 'sum')) and 'abs' not in mine.source",
    "held.max() == 5 and held[-1] == 4",
    "np.allclose(curves['yours'], curves['eager'], rtol=1e-6)",
    "np.allclose(curves['tl.compile'], curves['eager'], rtol=1e-3)",
    "curves['eager'][-20:].mean() < curves['eager'][0] / 10",
    "len(frozen.frees) == 1 and not merged(np.zeros(3))[0].any()",
    "all(draw.all() for draw in draws) and not np.array_equal(draws[1], draws[2])",
    "my_compile(lambda x: tl.where(x > 0, x, -x), x=tl.tensor(3.0))(np.array(-4.0)) == [4]",
]
GUESSES = [(9, 9, 108)]
