"""A node's pictures share memory with their tensors until something could change it."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest

import tinygrad_lab as tl


class Vandal(tl.Op):
    """A learner's op that wrongly writes to its operand."""

    reads = ((0,),)

    def forward(self, x):
        x += 10
        return x * 1

    def backward(self, i, grad, operands, output):
        return grad


class Scribbler(tl.autograd.Function):
    @staticmethod
    def forward(ctx, x, w):
        ctx.save_for_backward(x)
        return w * 1

    @staticmethod
    def backward(ctx, grad):
        ctx.saved_tensors[0].add_(10)
        return None, grad


def by_optimizer(x):
    x.grad = tl.full((2,), -10.0)
    tl.optim.SGD([x], lr=1).step()


def by_data(x):
    x.data = x + 10


def by_accumulation(x):
    w = tl.zeros(2, requires_grad=True)
    w.grad = x
    (w * 10).sum().backward()


# Each of these gives a function that adds 10 to x, by another road to its memory.
ROADS = {
    "itself": lambda x: lambda: x.add_(10),
    "index": lambda x: lambda: x.__setitem__([0, 1], x + 10),
    "view": lambda x: partial(x[None].add_, 10),
    "detach": lambda x: partial(x.detach().add_, 10),
    "copy": lambda x: partial(copy.copy(x).add_, 10),
    "parameter": lambda x: partial(tl.nn.Parameter(x, False).add_, 10),
    "numpy": lambda x: partial(x.numpy().__iadd__, 10),
    "asarray": lambda x: partial(np.asarray(x).__iadd__, 10),
    "data": lambda x: lambda: by_data(x),
    "optimizer": lambda x: lambda: by_optimizer(x),
    "accumulation": lambda x: lambda: by_accumulation(x),
    "op": lambda x: lambda: Vandal()(x),
    "function": lambda x: lambda: Scribbler.apply(x, tl.ones(2, requires_grad=True)).sum().backward(),
}


def picture_in_a_use(x):
    return (x + tl.zeros(2, requires_grad=True)).node.saved[0]


@pytest.mark.parametrize("road", ROADS)
@pytest.mark.parametrize("opened_first", [False, True])
def test_each_use_keeps_the_values_that_it_saw(road, opened_first):
    x = tl.tensor([1.0, 2.0])
    change = ROADS[road](x) if opened_first else None
    uses = [picture_in_a_use(x), picture_in_a_use(x)]
    change = change or ROADS[road](x)
    for _ in range(2):
        change()
        uses.append(picture_in_a_use(x))
    assert [use.picture.tolist() for use in uses] == [[1, 2], [1, 2], [11, 12], [21, 22]]


def test_an_array_that_came_from_outside_is_copied_at_each_use():
    array = np.array([1, 2], "float32")
    x = tl.from_numpy(array)
    twins = pickle.loads(pickle.dumps([x, tl.from_numpy(array)]))
    before = [picture_in_a_use(x), picture_in_a_use(twins[0])]
    array += 10
    twins[1].add_(10)
    assert [use.picture.tolist() for use in before] == [[1, 2], [1, 2]]
    assert picture_in_a_use(x).picture.tolist() == [11, 12]


def test_a_result_keeps_its_picture_and_its_name_when_the_tensor_moves_on():
    y = tl.tensor([1.0, 2.0], requires_grad=True) * 2
    made = y.node.saved[-1]
    assert picture_in_a_use(y) is made and made.picture is y.array
    y.name = "y"
    y += 10
    assert (made.picture.tolist(), made.name, picture_in_a_use(y).name) == ([2, 4], None, "y")


def test_a_gradient_check_leaves_each_trial_its_own_picture():
    seen = []

    def double(x):
        seen.append((x.item(), (y := x * 2).node))
        return y

    tl.autograd.gradcheck(double, tl.tensor([1.0], "float64", requires_grad=True))
    assert len({value for value, _ in seen}) == 3
    assert all(node.saved[0].picture.item() == value for value, node in seen if node)
