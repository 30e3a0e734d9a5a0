"""Lessons 13 and 14: answers as learners write them, beside those that the exercises list themselves."""

import json
import re
import textwrap

import nbformat
import numpy as np
import pytest

from tests.course import lessons
from tests.grading.helpers import run, table, write
from tinygrad_lab import grading, viz
from tinygrad_lab.grading.check import _player, proof


def changed(name, *pairs):
    """The solution, with each old text replaced by the new one that follows it."""
    text = lessons.definition(grading.exercise(name).solution)
    for old, new in zip(pairs[::2], pairs[1::2]):
        assert old in text
        text = text.replace(old, new)
    return text


def with_methods(name, methods):
    """The stub, with methods that take the place of those that raise."""
    added = textwrap.indent(textwrap.dedent(methods), "    ")
    return f"{lessons.definition(grading.exercise(name).stub)}\n{added}"


RIGHT = {
    "add_op": """
def add_op(x, y):
    shapes = [np.shape(x), np.shape(y)]
    return x + y, lambda g: tuple(unbroadcast(g, shape) for shape in shapes)""",
    "sum_op": """
def sum_op(x, axis=None, keepdims=False):
    def rule(g):
        return (np.full(x.shape, g) if axis is None else sum_backward(g, x.shape, axis, keepdims),)
    return np.sum(x, axis=axis, keepdims=keepdims), rule""",
    "matmul_op": """
def matmul_op(a, b):
    A, B = np.atleast_2d(a), b.reshape(-1, 1) if b.ndim == 1 else b
    def rule(g):
        da, db = batched_matmul_backward(g.reshape((A @ B).shape), A, B)
        return da[0] if a.ndim == 1 else da, db[:, 0] if b.ndim == 1 else db
    return a @ b, rule""",
    "cross_entropy_op": """
def cross_entropy_op(logits, targets):
    total = sum(stable_logsumexp(row, 0) - row[t] for row, t in zip(logits, targets))
    return float(total / len(targets)), lambda g: (cross_entropy_backward(g, logits, targets),)""",
    "apply_op": """
def apply_op(op, *tensors, **options):
    out, rule = op(*[t.data for t in tensors], **options)
    new = type(tensors[0])(out)
    for t in tensors:
        if t.requires_grad:
            new.requires_grad, new.parents, new.rule = True, list(tensors), rule
            new.op, new.options = op, options
    return new""",
    "play_tape": """
def play_tape(root, seed):
    grads = {id(root): seed.copy()}
    for t in topological_sort(root)[::-1]:
        if t.parents:
            t.grad = grads[id(t)]
            for p, g in zip(t.parents, t.rule(t.grad)):
                grads[id(p)] = grads[id(p)] + g if id(p) in grads else g
        elif t.requires_grad and t.grad is None:
            t.grad = np.array(grads[id(t)])
        elif t.requires_grad:
            t.grad += grads[id(t)]""",
    "Tensor": """
def mul_op(a, b):
    return a * b, lambda g: (unbroadcast(g * b, a.shape), unbroadcast(g * a, b.shape))
def rows_op(x, rows):
    return x[rows], lambda g: [embedding_backward(g, rows, x.shape[0])]
def permute_op(x, axes):
    return np.transpose(x, axes), lambda g: [permute_backward(g, axes)]
"""
    + with_methods(
        "Tensor",
        """
        def __add__(self, other): return self.apply(add_op, other)
        def __mul__(self, other): return self.apply(mul_op, other)
        def __matmul__(self, other): return self.apply(matmul_op, other)
        def __getitem__(self, rows): return self.apply(rows_op, rows=rows)
        def permute(self, *axes): return self.apply(permute_op, axes=axes)
        def relu(self): return self * Tensor(self.data > 0)
        def sum(self, axis=None, keepdims=False): return self.apply(sum_op, axis=axis, keepdims=keepdims)
        def cross_entropy(self, targets): return self.apply(cross_entropy_op, targets=targets)
        def mean(self, axis=None, keepdims=False):
            return self.sum(axis, keepdims) * (1 / np.ones(self.shape).sum(axis, keepdims=keepdims))
        """,
    ),
    "Module": with_methods(
        "Module",
        """
        def named_parameters(self, prefix=""):
            found, todo = {}, [(prefix + key, value) for key, value in self.__dict__.items()]
            while todo:
                path, value = todo.pop(0)
                if isinstance(value, (list, tuple)):
                    todo[:0] = [(f"{path}.{i}", item) for i, item in enumerate(value)]
                elif hasattr(value, "named_parameters"):
                    todo[:0] = value.named_parameters(path + ".").items()
                elif getattr(value, "requires_grad", None) and value not in found.values():
                    found[path] = value
            return found
        def state_dict(self):
            return {key: p.data.copy() for key, p in self.named_parameters().items()}
        def load_state_dict(self, state):
            for key, array in state.items():
                self.named_parameters()[key].data[...] = array
        """,
    ),
    "Linear": """
class Linear(Module):
    def __init__(self, n_in, n_out, rng):
        super().__init__()
        self.bias = Tensor([0] * n_out, True)
        self.weight = Tensor(rng.normal(0, (2 / n_in) ** 0.5, (n_in, n_out)).T, True)
    def forward(self, x):
        return self.bias + (self.weight @ x.T).T""",
    "MultilayerPerceptron": """
class MultilayerPerceptron(Module):
    def __init__(self, sizes, rng):
        self.layers = []
        for i in range(len(sizes) - 1):
            self.layers.append(Linear(sizes[i], sizes[i + 1], rng))
    def forward(self, x):
        for layer in self.layers:
            x = layer.forward(x) if layer is self.layers[-1] else layer.forward(x).relu()
        return x""",
    "Adam": """
class Adam:
    def __init__(self, params, lr):
        self.params, self.lr, self.state = list(params), lr, {}
    def step(self):
        for p in [p for p in self.params if p.grad is not None]:
            s = self.state.setdefault(id(p), {"m": 0 * p.data, "v": 0 * p.data, "t": 0})
            s["t"] += 1
            p.data[...], s["m"], s["v"] = adam_step(p.data, p.grad, s["m"], s["v"], s["t"], self.lr)
    def zero_grad(self):
        for p in self.params:
            p.grad = None""",
    "DataLoader": with_methods(
        "DataLoader",
        """
        def __len__(self):
            return -(-len(self.y) // self.batch_size)
        def __iter__(self):
            self.left = np.argsort(self.rng.random(len(self.y))) if self.rng else np.arange(len(self.y))
            return self
        def __next__(self):
            if not len(self.left):
                raise StopIteration
            rows, self.left = self.left[: self.batch_size], self.left[self.batch_size :]
            return self.x[rows], self.y[rows]
        """,
    ),
    "train_epoch": """
def train_epoch(model, loader, optimizer):
    losses = []
    for x, y in loader:
        loss = model(Tensor(x)).cross_entropy(y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses += [loss.data] * len(x)
    return np.mean(losses)""",
}
WRONG = {
    "add_op": changed("add_op", "unbroadcast(grad, b.shape)", "grad if b.ndim else grad.sum()"),
    "sum_op": changed("sum_op", "tuple(range(x.ndim))", "(0, 1)[: x.ndim]"),
    "matmul_op": changed(
        "matmul_op", "batched_matmul_backward(grad, left, right)", "grad @ right.T, left.T @ grad"
    ),
    "cross_entropy_op": changed("cross_entropy_op", "losses.mean()", "np.minimum(losses, 27.6).mean()"),
    "apply_op": changed("apply_op", "= tensors, rule", "= tuple(dict.fromkeys(tensors)), rule"),
    "play_tape": changed("play_tape", "            continue", "            break"),
    "Tensor": changed("Tensor", "(relu_backward(grad, x),)", "(relu_backward(grad, grad),)"),
    "Module": changed("Module", "id(param)", "param.data.tobytes()"),
    "Linear": changed("Linear", "2 / n_in", "2 / (n_in + n_out)"),
    "MultilayerPerceptron": changed("MultilayerPerceptron", "layers[:-1]", "layers[:-1][:1]"),
    "Adam": changed("Adam", "if param.grad is not None", "if np.any(param.grad)"),
    "DataLoader": changed("DataLoader", "self.rng.permutation", "np.random.default_rng(0).permutation"),
    "train_epoch": changed("train_epoch", "    return", "        return"),
}


def built(name, text):
    exercise = grading.exercise(name)
    space = {used: grading.exercise(used)._reference for used in (*exercise._spec.uses, "unbroadcast")}
    exec(f"import numpy as np\n{text}", space)
    return space[name]


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_answer_in_another_style_passes_and_a_new_mistake_fails(name):
    exercise = grading.exercise(name)
    for student in ("", "a"):
        right, wrong = (
            proof.verdict(exercise, exercise._driven(built(name, answers[name])), student)
            for answers in (RIGHT, WRONG)
        )
        assert right, right.message
        assert wrong.status == "failed"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("Tensor", WRONG["Tensor"], "The first wrong gradient: the rule of relu sends"),
        ("play_tape", changed("play_tape", "pending.get(parent, 0) + ", ""), "Only one use was counted."),
        ("add_op", changed("add_op", "unbroadcast(grad, b.shape)", "grad"), "grad_b has shape"),
    ],
    ids=["rule", "sum", "op"],
)
def test_the_feedback_plays_the_graph_of_a_wrong_engine(name, text, words):
    exercise, answer = grading.exercise(name), built(name, text)
    evidence = proof.verdict(exercise, exercise._driven(answer), "")._evidence
    assert words in repr(next(iter(_player.views(exercise, answer, evidence).values())))


def test_a_case_of_several_passes_gets_no_picture_and_no_error():
    exercise = grading.exercise("play_tape")
    answer = built("play_tape", changed("play_tape", "(0 if tensor.grad is None else tensor.grad)", "0"))
    evidence = proof.verdict(exercise, exercise._driven(answer), "")._evidence
    assert evidence.wrong and _player.views(exercise, answer, evidence) == {}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("apply_op", "(out)", "(np.reshape(out, tensors[0].shape))"),
        ("play_tape", "pending.get(parent, 0)", "pending.get(parent, np.zeros(parent.shape))"),
        ("Module", "np.array(state[path])", "np.array(state[path]).reshape(param.shape)"),
        ("Adam", "np.zeros_like(param.data)", "np.zeros(param.shape)"),
    ],
)
def test_an_answer_may_read_shape_as_it_can_on_the_learners_tensor(name, old, new):
    exercise = grading.exercise(name)
    result = proof.verdict(exercise, exercise._driven(built(name, changed(name, old, new))), "")
    assert result, result.message


def test_the_lens_opens_on_the_wrong_cell_of_a_large_gradient():
    Tensor, rng = grading.exercise("Tensor")._reference, np.random.default_rng(0)
    x = Tensor(rng.normal(size=(32, 16)), requires_grad=True)
    y = x.apply(lambda x: (np.maximum(x, 0), lambda grad: (grad,)))
    loss = (y * rng.normal(size=(32, 16))).sum()
    loss.backward()
    view = viz.show(loss)
    row, column = map(int, re.search(r"nudging x\[(\d+), (\d+)\]", repr(view)).groups())
    first = view._trace["items"][0]["lenses"][0]
    assert x.data[row, column] < 0
    assert (first["why"], first["at"][1]) == ("the marked cell", 16 * row + column)


@pytest.mark.slow
@pytest.mark.parametrize("chapter", [13, 14])
def test_a_lesson_alone_gets_the_verdicts_of_check_and_grade(chapter, tmp_path, monkeypatch):
    """With no workspace. Every third answer is wrong, and the rest of the lesson runs on those that pass."""
    pytest.importorskip("nbclient", reason="needs nbclient: install the `test` extra")
    book, exercises = lessons.read(chapter), grading.exercises(chapter)
    due = {exercise.name: i % 3 != 1 for i, exercise in enumerate(exercises)}
    for exercise in exercises:
        answer = (RIGHT if due[exercise.name] else WRONG)[exercise.name]
        for cell in book.cells:
            cell.source = cell.source.replace(lessons.definition(exercise.stub), answer)
    home = write(tmp_path / "content", {"notebooks/empty.txt": ""})
    lessons.run(book, home, *(f"assert {fact}" for fact in lessons.claims(chapter).HOLDS))
    assert all(f"{'✓' if passes else '✗'} {name}:" in lessons.shown(book) for name, passes in due.items())

    run("init", "course")
    write(tmp_path, {f"{place}/mine.ipynb": nbformat.writes(book) for place in ("course", "in/ann")})
    run("grade", "in", "--out", "out", "--jobs", 1, "--only", chapter)
    assert table(tmp_path / "out")["ann"][:-1] == [
        exercise.points * due[exercise.name] for exercise in exercises
    ]
    monkeypatch.chdir("course")
    assert {row["exercise"]: row["passed"] for row in json.loads(run("check", chapter, "--json").out)} == due
