"""Honest and copied work, for the tests and the benchmark of flags. Work is {exercise: source}."""

import ast
from functools import cache
from pathlib import Path

from tinygrad_lab.grading.check.catalog import load
from tinygrad_lab.grading.check.submission import Submission
from tinygrad_lab.grading.classroom import similarity

CATALOG = load()
SOLUTIONS = {name: exercise.solution for name, exercise in CATALOG.items()}
REFERENCES = {name: similarity.reference(exercise) for name, exercise in CATALOG.items()}
CHAPTERS = {e.chapter: [n for n in CATALOG if CATALOG[n].chapter == e.chapter] for e in CATALOG.values()}


def _split(text):
    """Each answer, with the file's imports and the helpers that stand before it."""
    work, shared = {}, ""
    for node in ast.parse(text).body:
        source = ast.get_source_segment(text, node) + "\n"
        if getattr(node, "name", "") in CATALOG:
            work[node.name] = shared + source
        else:
            shared += source
    return work


INDEPENDENT = {
    path.stem: _split(path.read_text("utf-8"))
    for path in sorted(Path(__file__).with_name("independent").glob("*.py"))
}


def renamed(source, rng):
    """Other names for variables and parameters, another docstring, other comments, and another layout."""
    tree = ast.parse(source)
    nodes = list(ast.walk(tree))
    names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    names |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    new = {n: f"v{rng.randrange(10**6)}" for n in sorted(names - CATALOG.keys()) if not n.endswith("__")}
    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = new.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = new[node.arg]
        elif isinstance(node, ast.FunctionDef):
            node.body.insert(0, ast.Expr(ast.Constant(f"My own work, number {rng.randrange(10**6)}.")))
    lines = ast.unparse(tree).replace("    ", "\t").split("\n")
    return "\n\n".join(f"{line}  # step {rng.randrange(10**6)} of mine" for line in lines) + "\n"


def padded(source, rng):
    """Renamed, with type hints, and with prints, asserts and unused variables that do nothing."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.returns = ast.Name("object")
            for filler in ("print('here')", "assert True", f"unused = {rng.randrange(100)} + 1"):
                node.body.insert(rng.randrange(len(node.body)), ast.parse(filler).body[0])
    return renamed(ast.unparse(tree), rng)


def swapped(source, rng):
    """Renamed, with the operands of each product swapped, and each result named before it is returned."""

    class Rewrite(ast.NodeTransformer):
        def visit_BinOp(self, node):
            self.generic_visit(node)
            return ast.BinOp(node.right, node.op, node.left) if isinstance(node.op, ast.Mult) else node

        def visit_Return(self, node):
            return ast.parse(
                f"returned = {ast.unparse(self.generic_visit(node).value)}\nreturn returned"
            ).body

    return renamed(ast.unparse(Rewrite().visit(ast.parse(source))), rng)


def restructured(source, rng):
    """Renamed, with a part of every formula moved to a line of its own."""

    class Split(ast.NodeTransformer):
        def visit(self, node):
            simple = isinstance(node, ast.Assign | ast.AugAssign | ast.Return)
            formula = node.value if simple else None
            if not isinstance(formula, ast.BinOp):
                return self.generic_visit(node)
            first = ast.parse(f"part = {ast.unparse(formula.left)}").body[0]
            formula.left = ast.Name("part")
            return [first, node]

    return renamed(ast.unparse(Split().visit(ast.parse(source))), rng)


DISGUISES = {
    "verbatim": lambda source, rng: source,
    "renamed": renamed,
    "padded": padded,
    "swapped": swapped,
    "restructured": restructured,
}


def copied(work, disguise, rng, names=None):
    return {name: disguise(work[name], rng) for name in names or work}


def mixed(rng):
    """Each answer from a set drawn at random, so that any two such students agree on a fifth by chance."""
    return {name: rng.choice(list(INDEPENDENT.values()))[name] for name in INDEPENDENT["plain"]}


@cache
def _prints(name, source, wrong):
    submission = Submission({f"{name}.py": [(f"{name}.py", source)]}, CATALOG, None)
    return similarity.prints_of(submission, CATALOG, [name], [name] * wrong)


def prints(work, names=None, wrong=()):
    each = (_prints(name, work[name], name in wrong) for name in names or work if name in work)
    return {name: found for one in each for name, found in one.items()}


def flags(works, names=None, wrong=()):
    return similarity.flags(
        {student: prints(work, names, wrong) for student, work in works.items()}, REFERENCES
    )
