"""The less common functions, most of them composites, against PyTorch: values, dtypes and gradients."""

import itertools

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.op_examples import positive, signed
from tests.engine.parity import agree, close, tensor_of

X, Y, ROW, CUBE = signed(3, 4), signed(3, 4, phase=1.0) * 2, signed(4, phase=2.0), signed(2, 3, 4, phase=0.3)
SQUARE, EMPTY, ONE = signed(2, 3, 3) + np.diag([2, 3, 5]), np.zeros((0, 3)), np.array(0.7)
TIED = np.array([[2.0, 1, 2, 0, 1], [3, 3, 0, 0, 3]])
WHOLE, INDEX, MASK = np.array([[-7, 7, 4], [5, -9, 0]]), np.array([2, 0]), signed(3, 4, phase=2.0) > 0
NAN = np.array([[1, np.nan, 3, 2], [4, 1, 2, 0]])
PLACES = np.array([[2, 0, 2, 2, 0], [1, 1, 1, 0, 0]])
POINTS = [-2.0, -1.0, 0.0, 0.5, 1.0, 2.0, np.inf, -np.inf, np.nan]

# A name, its operands, and optionally its keywords.
CASES = [
    ("lerp", X, Y, 0.3), ("lerp", X, ROW, Y), ("addcmul", X, Y, ROW, {"value": 2}), ("frac", 5 * X),
    ("addcdiv", X, Y, ROW, {"value": -2}), ("clamp_min", X, 0.1), ("clamp_max", X, ROW), ("fmod", 5 * X, ROW),
    ("fmod", WHOLE, -3), ("fmod", WHOLE, 2.5), ("fmod", X * 0, ROW), ("exp2", X), ("exp2", WHOLE),
    ("deg2rad", X), ("rad2deg", WHOLE), ("logit", X / 3 + 0.5), ("logit", X, 0.2),
    ("logaddexp", X, 900 * ROW), ("logaddexp", X, X), ("xlogy", X, positive(4)), ("xlogy", 2, positive(4)),
    ("xlogy", TIED, 3), ("atan2", X, ROW), ("atan2", WHOLE, WHOLE + 1), ("hypot", X, ROW), ("erfinv", X),
    ("bitwise_and", WHOLE, 6), ("bitwise_or", MASK, ~MASK), ("bitwise_xor", WHOLE, WHOLE[0]),
    ("bitwise_not", WHOLE), ("bitwise_left_shift", WHOLE, 2), ("bitwise_right_shift", WHOLE, 1),
    ("isposinf", np.array(POINTS)), ("isneginf", np.array(POINTS)), ("isin", WHOLE, np.array([7, 0, 3])),
    ("isin", NAN, NAN[0], {"invert": True}), ("isin", WHOLE, 4), ("isin", WHOLE, WHOLE[:0]), ("median", X),
    ("median", TIED), ("median", WHOLE), ("median", X, 1), ("median", CUBE, 1, True), ("median", NAN, 1),
    ("median", ONE), ("median", ONE, 0), ("kthvalue", X, 2), ("kthvalue", X, 3, 0, True), ("mode", TIED),
    ("mode", WHOLE, 0, True), ("mode", ONE), ("quantile", X, 0.3), ("quantile", ONE, 0.3),
    ("quantile", CUBE, np.array([0.1, 0.75]), 1, True), ("quantile", X, np.array([0.4]), None, True),
    *[("quantile", X, 0.4, -1, {"interpolation": way}) for way in ("lower", "higher", "nearest", "midpoint")],
    ("cummax", TIED, 1), ("cummin", TIED, 1), ("cummax", CUBE, 1), ("cummin", NAN, 1), ("cummax", ONE, 0),
    ("cummax", EMPTY, 0), ("aminmax", TIED), ("aminmax", X, {"dim": 1}), ("count_nonzero", TIED),
    ("count_nonzero", TIED, 1), ("nansum", NAN, 1), ("nanmean", NAN), ("nanmean", NAN, 0, True), ("diff", X),
    ("diff", X, 2, 0), ("diff", X, 9), ("diff", X, 1, 0, Y[:1], Y), ("diff", MASK), ("dist", X, ROW, 3),
    ("cov", X), ("cov", ROW, {"correction": 0}), ("cov", WHOLE), ("corrcoef", X[:, :3] ** 3), ("std_mean", X),
    ("var_mean", X, 1, False, True), ("var_mean", X, False), ("cdist", X, Y[:2]), ("cdist", CUBE, Y, 1),
    ("mv", X, ROW), ("addmm", ROW[:3], X, Y.T, {"beta": 2, "alpha": 3}),
    ("addmm", ROW[:3] * np.nan, X, Y.T, {"beta": 0}), ("addmv", ROW[:3], X, ROW),
    ("baddbmm", ROW[:3], CUBE, CUBE.mT), ("inner", CUBE, X), ("inner", ONE, X), ("kron", X, ROW),
    ("kron", CUBE, Y), ("cross", X, Y, 0), ("cross", X.T, Y.T[:1], -1), ("logdet", SQUARE),
    *[("matrix_power", SQUARE, n) for n in (-2, 1, 5)], ("select", CUBE, -1, 2), ("ravel", X.T),
    ("fliplr", X), ("flipud", X), *[("rot90", CUBE, k, (2, 0)) for k in range(-1, 3)],
    ("tensor_split", X, 3, 1), ("tensor_split", X, [2, 1, 9], 1), ("diag_embed", X),
    ("diag_embed", X, -1, 2, 0), ("argwhere", TIED), ("masked_select", CUBE, MASK),
    ("masked_select", ROW, MASK), ("take", X.T, WHOLE), ("take", X, np.array(3)),
    ("take_along_dim", X, INDEX[None], 1), ("take_along_dim", X, INDEX), ("masked_scatter", X, MASK, CUBE),
    ("index_fill", X, 1, INDEX, 2.5), ("index_fill", X, 0, INDEX, ONE), ("index_copy", X, 0, INDEX, Y[:2]),
    ("atleast_1d", ONE), ("atleast_2d", ROW, ONE), ("atleast_3d", ROW, X, ONE), ("block_diag", X, ROW, ONE),
    ("cartesian_prod", ROW, X[0, :2]), ("cartesian_prod", ROW), ("broadcast_tensors", CUBE, ROW, ONE),
    ("bincount", abs(WHOLE[0]), {"minlength": 9}), ("bincount", INDEX[:0]), ("searchsorted", np.sort(X), Y),
    ("searchsorted", np.sort(TIED[0]), TIED, {"right": True}), ("searchsorted", np.sort(WHOLE[0]), 4.5),
    ("searchsorted", np.sort(TIED), TIED, {"side": "left", "out_int32": True}),
    ("bucketize", TIED, np.array([1.0, 2])), ("bucketize", WHOLE, np.array([0.5, 5]), {"right": True}),
    ("pinverse", X), ("pinverse", SQUARE), ("pinverse", np.eye(3)), ("linalg.matrix_rank", X[[0, 1, 0]]),
    ("linalg.vector_norm", CUBE, 3), ("linalg.vecdot", X, ROW), ("linalg.cross", X.T, Y.T),
    *[("linalg.matrix_norm", CUBE**3, order, (2, 0), True) for order in ("fro", "nuc", 2, -2, 1)],
    ("linalg.svdvals", CUBE**3), ("linalg.eigvalsh", SQUARE), ("linalg.eigvalsh", SQUARE, "U"),
    ("linalg.qr", SQUARE), ("linalg.qr", X.T**3), ("linalg.qr", X**3),
    ("erfc", 3 * X), ("lgamma", 4 * X), ("digamma", 4 * X), ("special.gammaln", abs(WHOLE) + 1),
    ("copysign", X, ROW), ("copysign", WHOLE, -0.0), ("renorm", CUBE, 2, 1, 1.9), ("hsplit", X, 2),
    ("vsplit", X, [1]), ("diagflat", TIED, 1), ("combinations", ROW, 3), ("combinations", ROW, 2, True),
    ("unravel_index", abs(WHOLE), (2, 5)), ("trapezoid", X, ROW), ("trapezoid", X, {"dx": 2, "dim": 0}),
    ("repeat_interleave", INDEX), ("linalg.solve_triangular", SQUARE, X, {"upper": True}),
    *[
        ("scatter_reduce", x, 1, PLACES, src, way, {"include_self": own})
        for way, own in itertools.product(("sum", "mean", "amax", "amin"), (False, True))
        for x, src in ((X, signed(2, 5, phase=1.0)), (TIED[:, 1:] + 0.5, TIED), (WHOLE, TIED.astype(int)))
    ],
]  # fmt: skip


def call(name, options):
    def run(lib, *operands):
        *packages, last = name.split(".")
        return getattr(getattr(lib, *packages) if packages else lib, last)(*operands, **options)

    return run


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_function(torch, case):
    name, *operands = case
    options = operands.pop() if isinstance(operands[-1], dict) else {}
    agree(torch, call(name, options), *operands, order=1 if name in ("cdist", "addmm") else 2)


@pytest.mark.parametrize("name", ["fmod", "logaddexp", "xlogy", "atan2", "hypot"])
def test_values_at_every_pair_of_singular_points(torch, name):
    agree(torch, call(name, {}), *np.array(list(itertools.product(POINTS, POINTS))).T.copy(), order=0)


@pytest.mark.parametrize("name", ["hstack", "vstack", "dstack", "column_stack", "concat", "concatenate"])
def test_joining(torch, name):
    for parts in [(X, Y), (ROW, ROW), (CUBE, CUBE), *[(ONE, ONE)] * name.endswith("stack")]:
        agree(torch, lambda lib, *xs: getattr(lib, name)(xs), *parts)


def test_functions_of_lists_and_sizes(torch):
    for function, operands in [
        (lambda lib, x, i, v: x.index_put((i, i), v), (X, INDEX, ROW[:2])),
        (lambda lib, x, i, v: x.T.index_put((i,), v, accumulate=True), (X, np.array([1, 1, 3]), ROW[:3])),
        (lambda lib, x: (x * 1).fill_diagonal_(7), (X,)),
        (lambda lib, x, v: lib.linalg.multi_dot([x.T, x, v]), (X, ROW)),
        (lambda lib, a, b: lib.linalg.lstsq(a, b).solution, (X.T**3, ROW)),
        (lambda lib, a, b: lib.linalg.lstsq(a, b).solution, (X.T**3, Y.T)),
        (lambda lib, i, w: i.bincount(w.detach()), (np.array([1, 3, 1, 0]), ROW)),
        (lambda lib, x: (x << 1, x >> 1, 1 << x.abs()), (WHOLE,)),
        (lambda lib, x: (x.detach().heaviside(x.detach() * 0 + 3), lib.max(x, other=2 - x)), (TIED - 1,)),
        (lambda lib, a, b: lib.cholesky_solve(b, a.tril()), (SQUARE, X)),
        (lambda lib, x: x.detach().matrix_power(0), (SQUARE,)),
        (lambda lib: (lib.logspace(-1, 2, 5), lib.tril_indices(3, 4, 1), lib.triu_indices(3, 2, -1)), ()),
    ]:
        agree(torch, function, *operands)
    assert tl.broadcast_shapes((2, 1), 3, ()) == torch.broadcast_shapes((2, 1), 3, ())


def test_factors_up_to_their_signs(torch):
    def svd(lib, x, full):
        u, s, vh = lib.linalg.svd(x, full)
        k = s.shape[-1]
        return u[..., :k] ** 2, s, u[..., :k] @ vh[..., :k, :], u @ u.mT, vh.mT @ vh

    for x in (X**3, X.T**3, SQUARE):
        agree(torch, lambda lib, x: svd(lib, x, False), x)
        agree(torch, lambda lib, x: svd(lib, x, True)[:3], x, order=1)
        agree(torch, lambda lib, x: [*svd(lib, x, True), lib.svd(x).V ** 2], x, order=0)
    agree(torch, lambda lib, x: [part**2 for part in lib.linalg.eigh(x + x.mT)], SQUARE)


@pytest.mark.parametrize("name", ["unique", "unique_consecutive"])
@pytest.mark.parametrize("dtype", ["float32", "int64", "uint8", "bool"])
def test_unique_with_all_its_results(torch, name, dtype):
    cube = (
        np.random.default_rng(0)
        .integers(0, 3, (6, 2, 3))
        .astype(dtype)[[0, 1, 1, 2, 0, 3, 4]][..., [2, 0, 0]]
    )
    cases = [(cube, dim) for dim in (None, 0, 1, -1)] + [
        (cube.ravel(), 0),
        (cube[:0], None),
        (cube[0, 0, :1], 0),
    ]
    for (x, dim), inverse, counts in itertools.product(
        [*cases, (np.array(1, dtype), None)], *[(False, True)] * 2
    ):
        options = {"return_inverse": inverse, "return_counts": counts, "dim": dim}
        agree(torch, call(name, options), x, order=0)


def test_unique_keeps_each_nan_and_sends_a_gradient_to_the_first_cell(torch):
    agree(torch, call("unique", {"return_counts": True}), np.array([np.nan, 1, np.inf, np.nan, 1]), order=0)
    x = tensor_of(tl, np.array([3.0, 1, 3, 2])).requires_grad_()
    (x.unique() * x.new_tensor([10, 20, 30])).sum().backward()
    assert x.grad.tolist() == [30, 10, 0, 20]


@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=pytest.mark.slow)])
def test_histograms_put_cells_on_edges_in_pytorchs_bins(torch, dtype):
    grid, bell = np.arange(-30, 71) / 10, np.random.default_rng(0).standard_normal((20, 25))
    for x, bins in itertools.product([grid, grid / 7, bell, np.ones(3), EMPTY, ONE], [1, 7, 100]):
        x = np.array(x, dtype)
        for bounds in ((0, 0), (-1, 2), (0.1, 0.7), (3, 3)):
            agree(torch, lambda lib, x, n=bins, ends=bounds: x.histc(n, *ends), x, order=0)
        for options in ({}, {"range": (-1.0, 2.0)}, {"range": (0.1, 0.7)}, {"density": True}):
            agree(torch, call("histogram", {"bins": bins, **options}), x, order=0)
    operands = [x.astype(dtype) for x in (NAN, np.array([0, 1, 2.5, 4]), TIED[:, 1:])]
    agree(torch, lambda lib, x, edges, w: x.histogram(edges, weight=w, density=True), *operands, order=0)
    close(tensor_of(tl, X).requires_grad_().histogram(3).hist, torch.histogram(torch.tensor(X), 3).hist)


@pytest.mark.parametrize(
    "case",
    [
        ("histc", NAN), ("histc", X, 0), ("histc", X, 3, 2, 1), ("histogram", NAN), ("histogram", WHOLE),
        ("bincount", WHOLE[0]), ("bincount", ROW), ("bincount", abs(WHOLE)), ("bincount", INDEX, ROW),
        ("unique", X, {"dim": 2}), ("kthvalue", X, 5), ("median", EMPTY, 0), ("quantile", X, 1.5),
        ("quantile", WHOLE, 0.5), ("searchsorted", X, ROW), ("bucketize", ROW, X), ("cross", X, Y, 1),
        ("mv", X, X), ("addmm", CUBE, X, Y.T), ("inner", X, X.T), ("cdist", X, X.T), ("cov", CUBE),
        ("rot90", X, 1, (0, 0)), ("tensor_split", X, 0), ("masked_select", X, X), ("take", X, INDEX + 11),
        ("masked_scatter", X, MASK, ONE), ("index_copy", X, 0, INDEX, Y), ("select", X, 0, 3),
        ("matrix_power", X, 2), ("bitwise_not", X), ("linalg.eigh", X), ("linalg.svd", ROW),
        ("linalg.qr", WHOLE), ("block_diag", CUBE), ("diff", ONE),
    ],
    ids=lambda case: case[0],
)  # fmt: skip
def test_bad_input_is_refused(torch, case):
    name, *operands = case
    options = operands.pop() if isinstance(operands[-1], dict) else {}
    with pytest.raises((RuntimeError, IndexError, ValueError)):
        call(name, options)(
            torch, *[tensor_of(torch, x) if isinstance(x, np.ndarray) else x for x in operands]
        )
    with pytest.raises((RuntimeError, IndexError), match=r"\w \w+ \w"):
        call(name, options)(tl, *[tensor_of(tl, x) if isinstance(x, np.ndarray) else x for x in operands])


@pytest.mark.parametrize(
    "name", ["float16", "float32", "float64", "uint8", "int8", "int16", "int32", "int64"]
)
def test_the_limits_of_a_dtype(torch, name):
    kind, other = ("finfo", "iinfo") if "float" in name else ("iinfo", "finfo")
    ours, theirs = (getattr(lib, kind)(getattr(lib, name)) for lib in (tl, torch))
    assert repr(ours) == repr(theirs) and ours == getattr(tl, kind)(name)
    for field in (field for field in dir(theirs) if field[0] != "_"):
        assert repr(getattr(ours, field)) == repr(getattr(theirs, field))
    with pytest.raises(TypeError, match=f"Use {kind}"):
        getattr(tl, other)(getattr(tl, name))
    assert tl.finfo() == tl.finfo(tl.float32) != tl.finfo(tl.float64)
