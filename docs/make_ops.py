"""Write docs/ops.md from the code: python -m docs.make_ops"""

import re
from pathlib import Path

import tinygrad_lab as tl
from tests.engine.op_examples import examples

PAGE = Path(__file__).with_name("ops.md")
HEAD = """# Ops and functions

`python -m docs.make_ops` writes this page from the code.

Names, argument order, defaults, dtypes and `state_dict` keys are PyTorch's, apart from the
[known differences](pytorch.md). `axis=` and `keepdims=` work beside `dim=` and `keepdim=`.

## Ops

Every function is one of these ops or a composite of them. `y` is the result and `g` its gradient.
*Saves* is what backward reads if every operand needs a gradient. A *fused* op also has a plain
definition in other ops, which the visualizer can open.

| Op | Result | Gradients | Saves | Source |
|---|---|---|---|---|
"""
INTERNAL = ("array", "remember", "tensor_class", "trace_key", "version")  # the engine's own, on Tensor
MODULES = [
    tl, tl.linalg, tl.cuda, tl.accelerator, tl.backends, tl.special, tl.testing,
    tl.autograd, tl.autograd.functional, tl.autograd.forward_ad, tl.autograd.graph, tl.nn,
    tl.nn.functional, tl.nn.init, tl.nn.utils, tl.nn.utils.prune, tl.nn.utils.rnn, tl.optim,
    tl.optim.lr_scheduler, tl.optim.swa_utils,
    tl.utils.data, tl.utils.checkpoint, tl.distributions, tl.ops,
]  # fmt: skip


def words(op, text):
    """Leave settings such as {axis} as their names, and keep | from ending a table cell."""
    text = re.sub(r"\{(name|contest|limit)\}", lambda match: getattr(op, match[1]), text)
    text = text.replace("{x}", "{a}").replace("{text}", "key")
    return "`" + re.sub(r"[{}]", "", text).replace("|", "\\|") + "`"


def row(op):
    rules = dict.fromkeys(words(op, op.rules[i]) for i, reads in enumerate(op.reads) if reads is not None)
    saves = sorted({"abcy"[k] if k < 3 else "c" for reads in op.reads for k in reads or ()})
    file = type(op).__module__.rpartition(".")[2] + ".py"
    name = op.name + (" (fused)" if op.definition else "")
    cells = [name, words(op, op.formula), ", ".join(rules) or "none", ", ".join(saves) or "nothing"]
    return f"| {' | '.join(cells)} | [{file}](../tinygrad_lab/ops/{file}) |\n"


def page():
    ops = {}
    for op, _ in examples():
        ops.setdefault((type(op).__module__, op.name, type(op).__name__), op)
    methods = [name for name in dir(tl.Tensor) if not name.startswith("_") and name not in INTERNAL]
    lists = [(module.__name__, module.__all__) for module in MODULES] + [("tinygrad_lab.Tensor", methods)]
    names = [
        f"| `{where.replace('tinygrad_lab', 'tl')}` | {', '.join(f'`{n}`' for n in sorted(found))} |\n"
        for where, found in lists
    ]
    rows = [row(ops[key]) for key in sorted(ops)]
    return HEAD + "".join(rows) + "\n## Public names\n\n| Where | Names |\n|---|---|\n" + "".join(names)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
