import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tinygrad_lab.grading.authoring import IMAGES, Spec, edit, extremes, ignores, ignores_grad, numbers, tied

OFFSETS = [  # for windows of the image's height, two cells wide
    [[0, 0]], [[0, 1, 0]], [[0, 0.005]], [[0, 1e-9]], [[0, 1e-14]], [[1, 0, 0, 1e-9]], [[0, 1], [1, 0]],
    [[0, 2, 1, 2]], [[0, 0], [1, 1]], [[0, 0, 0], [0, 0, 2], [0, 1, 0]], [[-1e12, -2e12], [-3e12, -4e12]],
]  # fmt: skip


def cases(rng):
    for shape, size, stride in IMAGES:
        yield {"x": numbers(rng, shape), "size": size, "stride": stride}
    for shape, size, stride in IMAGES[3:8:2]:
        yield {"x": tied(rng, shape), "size": size, "stride": stride}
    for offsets in OFFSETS:
        yield {"x": numbers(rng, ()) + offsets, "size": (len(offsets), 2), "stride": (1, 1)}
    for offsets, size in (([[0], [1], [0]], (2, 1)), ([[0, 0, 0], [0, 0, 1], [0, 0, 0]], (2, 3))):
        yield {"x": numbers(rng, ()) + offsets, "size": size, "stride": (1, 1)}
    x = -np.sort(numbers(rng, (1, 3), positive=True))[:, ::-1]
    yield from extremes({"x": x, "size": (1, 2), "stride": (1, 1), "grad": numbers(rng, (1, 2))}, "x", "grad")


def flat_windows(x, size, stride):
    return sliding_window_view(x, size)[:: stride[0], :: stride[1]].reshape(-1, size[0] * size[1])


def pytorch(grad, x, size, stride):
    import torch

    image = torch.tensor(x[None], requires_grad=True)
    torch.nn.functional.max_pool2d(image, size, stride).backward(torch.tensor(grad[None]))
    return image.grad[0].numpy()


def by_gathering(grad, x, size, stride):
    cells = flat_windows(np.arange(x.size).reshape(x.shape), size, stride)
    winners = cells[range(grad.size), flat_windows(x, size, stride).argmax(axis=1)]
    return np.bincount(winners, grad.ravel(), x.size).reshape(x.shape)


GIVE, TOP = "[winner] += grad[i, j]", "(window == window.max())"
SPEC = Spec(
    title="Max-pooling",
    chapter=11,
    order=3,
    cases=cases,
    forward=lambda x, size, stride: sliding_window_view(x, size)[:: stride[0], :: stride[1]].max(axis=(2, 3)),
    oracle=pytorch,
    alternatives=[by_gathering],
    hints=[
        "Each window sends its whole gradient to one cell.",
        "`window.argmax()` finds the first largest cell, "
        "and np.unravel_index turns that into a row and column.",
        "One cell can win several windows, so add with +=.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("stride", (1, 1)),
        edit(
            "ignores_argument",
            "= size, stride",
            "= size, size",
            why="It steps by the window's size, not `stride`.",
        ),
        edit("overlapping_windows_overwrite", "+= grad", "= grad"),
        edit(
            "overlapping_windows_overwrite",
            "grad_x[rows, columns][",
            "grad_x[rows, columns] = 0; grad_x[rows, columns][",
        ),
        edit("ties_counted_twice", GIVE, f" += grad[i, j] * {TOP}"),
        edit("ties_dropped", GIVE, f"{GIVE} * ({TOP}.sum() == 1)"),
        edit(
            "other_tie_rule",
            GIVE,
            f" += grad[i, j] * {TOP} / {TOP}.sum()",
            why="Splitting a tie is a valid subgradient, but this exercise asks for the first cell.",
        ),
        edit("approximate_tie", "window.argmax()", "np.isclose(window, window.max()).argmax()"),
        edit("approximate_tie", "window.argmax()", "(window.max() - window < 1e-2).argmax()"),
        edit("height_width_swapped", "(down, across) =", "(across, down) ="),
        edit("height_width_swapped", "(down, across) =", "(across, down) =", "window.shape", "size"),
        edit("height_width_swapped", "(height, width),", "(width, height),"),
        edit(
            "window_offset_lost",
            "[rows, columns][winner]",
            "[winner]",
            why="argmax counts within the window.",
        ),
        edit("length_as_end", "i * down + height", "height", "j * across + width", "width"),
    ],
)
