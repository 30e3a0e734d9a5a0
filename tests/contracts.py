"""A contract for import-linter: an underscore means "this package only"."""

import ast
from pathlib import Path

from importlinter import Contract, ContractCheck, output

ROOT = Path(__file__).parents[1]
# Underscored names that other libraries define.
FOREIGN = {"_replace", "_asdict", "_getframe", "_current_frames", "_exit", "_dom_classes", "_repr_html_"}


def _is_private(name):
    return name.startswith("_") and not name.startswith("__")


def private_imports(tree, package):
    """Imports of an underscored module or name from outside the package that has it, or one inside that."""
    for node in (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)):
        start = list(package[: len(package) - node.level + 1]) if node.level else []
        for alias in node.names:
            parts = [*start, *filter(None, (node.module or "").split(".")), alias.name]
            for k in (k for k, part in enumerate(parts) if _is_private(part) and parts[0] == package[0]):
                owner = parts[:k] if ROOT.joinpath(*parts[:k]).is_dir() else parts[: k - 1]
                if list(package[: len(owner)]) != owner:
                    yield node.lineno, ".".join(parts)


def defined_names(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield from [node.attr] * (getattr(node.value, "id", "") in ("self", "cls"))


def offences(sources):
    """`sources` maps each file's path, as a tuple of parts, to its text."""
    trees = {path: ast.parse(text) for path, text in sources.items()}
    own = {}
    for path, tree in trees.items():
        own.setdefault(path[:2], set(FOREIGN)).update(defined_names(tree))
    for path, tree in trees.items():
        attributes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
        found = [
            (n.lineno, n.attr) for n in attributes if _is_private(n.attr) and n.attr not in own[path[:2]]
        ]
        yield from (
            f"{'/'.join(path)}:{line}: {name}" for line, name in [*private_imports(tree, path[:-1]), *found]
        )


class Underscores(Contract):
    def check(self, graph, verbose):
        files = sorted((ROOT / "tinygrad_lab").rglob("*.py"))
        found = list(offences({path.relative_to(ROOT).parts: path.read_text("utf-8") for path in files}))
        return ContractCheck(kept=not found, metadata={"found": found})

    def render_broken_contract(self, check):
        for line in check.metadata["found"]:
            output.print_error(line)
