"""viz.show(step): what it says is checked against programs that are small enough to work by hand."""

import json
import re
import subprocess
import sys

import pytest

import tinygrad_lab as tl
from tinygrad_lab import nn, viz
from tinygrad_lab.compiler.compiled import latest_of


def called(function, *args):
    step = tl.compile(function, fullgraph=True)
    step(*args)
    step(*args)
    return step


def film_of(view):
    film = json.loads(re.search(r'"application/json">(.*?)</script>', view._repr_html_())[1])
    return film | {step["name"]: step for step in film["steps"]}


def wasteful(x):
    x.cos()
    return (x.exp() * 1 + x.exp()).tanh().sum()


def training_step():
    net = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3))
    optimizer = tl.optim.Adam(net.parameters())

    def train(x, y):
        optimizer.zero_grad()
        scores = net(x)
        first = scores[1].sum()
        patched = scores.clone()
        patched[0] = 0  # scores is read again below, so this write begins with a copy
        loss = nn.functional.cross_entropy(patched.tanh(), y) + first * scores.mean()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return called(train, tl.ones(4, 1, 6, 6), tl.tensor([0, 1, 2, 0]))


def test_each_pass_tells_what_it_did():
    view = viz.show(called(wasteful, tl.ones(250)))
    assert view.steps == ["captured", "dead code", "constants", "common subexpressions", "fusion", "buffers"]
    film = film_of(view)
    went = {
        name: [(row["op"], row["reason"]) for row in film[name]["rows"] if row["fate"] == "went"]
        for name in view.steps
    }
    assert went["dead code"] == [("cos", "nothing needs it")]
    assert went["constants"] == [("mul", "it is just exp")]
    assert went["common subexpressions"] == [("exp", "the same as exp")]
    add = next(row for row in film["common subexpressions"]["rows"] if row["op"] == "add")
    assert (add["operands"], add["rewired"]) == (["exp", "exp"], [1])
    assert repr(view).splitlines()[:5] == [
        "wasteful, compiled",
        "  captured: That made 7 equations on 1 input.",
        "  dead code: Of 7 equations, 1 was not needed. That leaves 6.",
        "  constants: Of 6 equations, 1 changed nothing. That leaves 5.",
        "  common subexpressions: Of 5 equations, 1 repeated an earlier one. That leaves 4.",
    ]


def test_the_chart_counts_bytes_as_one_would_by_hand():
    def chain(x):
        a = x.exp().tanh()  # 400 bytes, used twice over
        b = a.reshape(10, 10) @ x.reshape(10, 10)  # 400 more. A view takes none, but keeps a alive
        return b.sum()

    chart = film_of(viz.show(called(chain, tl.ones(100))))["buffers"]
    assert [row["planned"] for row in chart["rows"]] == [400, 400, 400, 400, 800, 404]
    assert [row["unplanned"] for row in chart["rows"]] == [400, 800, 800, 800, 1200, 1204]
    assert [([(v["name"], v["start"]) for v in b["values"]], b["end"]) for b in chart["buffers"]] == [
        ([("exp", 0), ("tanh", 1)], 4), ([("matmul", 4)], 5), ([("sum", 5)], 6),
    ]  # fmt: skip
    assert "The peak is 800 bytes, against 1.2 kB" in chart["outcome"]


def test_a_listing_is_the_program_before_and_after_its_pass():
    step = training_step()
    film, stages = film_of(viz.show(step)), list(latest_of(step).stages.items())
    assert any(row["reason"].startswith("fused") for row in film["fusion"]["rows"])
    for k, (name, after) in enumerate(stages):
        for program, hidden in (after, "went"), (stages[max(k - 1, 0)][1], "came"):
            assert [(row["results"], row["op"]) for row in film[name]["rows"] if row["fate"] != hidden] == [
                (", ".join(map(str, e.outputs)), e.op.name) for e in program.equations
            ]


def test_each_equation_points_to_its_own_line_of_the_source():
    step = training_step()
    film, python = film_of(viz.show(step)), latest_of(step).python
    assert [text for _, text in film["source"]] == step.source().splitlines()
    source = dict(film["source"])
    for row, equation in zip(film["buffers"]["rows"], python.program.equations, strict=True):
        if equation.outputs and not (text := python.name(equation.output)).isidentifier():
            assert text in source[row["line"]]  # a view, such as g.T, inside the line that reads it
        else:
            assert source[row["line"]].strip() == python._statements(equation)[-1]


def test_the_source_says_what_a_reused_name_now_holds():
    film = film_of(viz.show(called(lambda x: (x.exp() + x).tanh(), tl.ones(250))))
    source = dict(film["source"])
    assert [(source[int(k)].strip(), name) for k, name in film["renamings"].items()] == [
        ("exp += x", "add"), ("np.tanh(exp, out=exp)", "tanh"),
    ]  # fmt: skip


def test_the_counts_of_fusion_add_up():
    fusion = film_of(viz.show(training_step()))["fusion"]
    old, went, came, new = map(int, re.findall(r"\d+", fusion["outcome"]))
    assert old - went + came == new and came == sum(row["fate"] == "came" for row in fusion["rows"])


def test_long_names_keep_the_ends_that_tell_them_apart():
    data = {f"{'layer_' * 12}{end}": tl.ones(2) for end in ("weight", "bias")}
    (row,) = film_of(viz.show(called(lambda: tl.mul(*data.values()))))["captured"]["rows"]
    assert [name.rpartition("_")[2] for name in row["operands"]] == ["weight", "bias"]


def test_the_python_is_not_said_to_run_on_xla():
    step = tl.compile(wasteful, backend="xla")
    step(tl.ones(2))
    assert "XLA runs its own" in film_of(viz.show(step))["source_title"]


@pytest.mark.slow
def test_a_long_program_fits_and_says_what_it_leaves_out():
    weights = {f"a_long_name_for_weight_number_{k}": tl.tensor(0.5, requires_grad=True) for k in range(400)}

    def chain():
        h = tl.tensor(0.5)
        for w in weights.values():
            w.grad = None
            h = (h * w + w).tanh() * 1
        h.backward()
        return h.detach()

    step = called(chain)
    view = viz.show(step)
    film = film_of(view)
    assert len(view._repr_html_().encode()) < 2_000_000
    total, shown = len(latest_of(step).captured.equations), len(film["captured"]["rows"])
    assert film["captured"]["notes"] == [f"This listing leaves out {total - shown:,} of {total:,} lines."]
    assert "of them changed" in film["constants"]["notes"][0]
    assert max(row["planned"] for row in film["buffers"]["rows"]) == film["buffers"]["peak"]
    assert "the largest 200 of" in " ".join(film["buffers"]["notes"])


def test_methods_modules_and_programs_with_no_equation():
    class Model(nn.Linear):
        @tl.compile
        def twice(self, x):
            return self(x) * 2

    model = Model(2, 2)
    model.twice(tl.ones(2))
    assert repr(viz.show(model.twice)).startswith("twice, compiled")
    assert repr(viz.show(called(model, tl.ones(2)), title="Mine")).startswith("Mine\n")
    assert "nothing to plan" in repr(viz.show(called(lambda x: x, tl.ones(2))))


def test_what_cannot_be_shown_says_why(tmp_path):
    with pytest.raises(RuntimeError, match="Call it once"):
        viz.show(tl.compile(wasteful))
    eager = tl.compile(lambda x: x * x.sum().item())
    with pytest.warns(UserWarning):
        eager(tl.ones(2))
    with pytest.raises(RuntimeError, match=r"runs eagerly.*item"):
        viz.show(eager)
    with pytest.raises(TypeError, match=r"tl\.compile.*plain function"):
        viz.show(wasteful)
    step = called(wasteful, tl.ones(2))
    with pytest.raises(TypeError, match="gradient for a loss"):
        viz.show(step, tl.ones(2))
    with pytest.raises(ValueError, match=r"\.html"):
        viz.show(step).save(tmp_path / "step.svg")


def test_showing_a_loss_does_not_load_the_compiler():
    code = "import sys; from tinygrad_lab import viz; print([m for m in sys.modules if 'lab.compiler' in m])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
