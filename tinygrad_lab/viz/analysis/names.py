"""What to call each value: its own name, the caller's variable, its module path, or else its expression."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ...modes import Scope
from .._numbers import bracketed, spelled
from ..sources.program import Program, Step, Value

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LONGEST_EXPRESSION = 16
_LARGEST_CONTAINER = 1000


def name_values(program: Program, variables: Mapping[str, Any]) -> None:
    """Name every value, and find the paths of the modules that were called."""
    named = list(reachable(variables))
    modules = [(name, value) for name, value in named if hasattr(type(value), "named_modules")]
    outermost = {
        id(module): module for step in program.steps if (module := _outermost_module(step)) is not None
    }
    called = dict(reversed([(id(module), name) for name, module in modules]))
    roots = [(called.get(key, ""), module) for key, module in outermost.items()]
    paths, parameters = _module_paths(roots, [pair for pair in modules if id(pair[1]) not in outermost])

    tensors = (pair for pair in reversed(named) if program.is_tensor(pair[1]))
    known = {program.find(tensor): getattr(tensor, "name", None) or name for name, tensor in tensors}
    for value in program.values:
        path = parameters.get(id(value.tensor()))
        value.name = value.name or path or known.get(value, "")
        value.role = "parameter" if path else "variable" if value.name else ""
    calls = {scope for step in program.steps for scope in step.scopes}
    program.paths = {scope: paths.get(id(scope.module()), "") for scope in calls if scope.module}
    _use_local_names(program)
    _make_up_names(program, paths)


def reachable(variables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The variables, and then the items of those that are lists or dicts."""
    plain = [
        (name, value)
        for name, value in variables.items()
        if name[:1] not in "_@" and name not in ("In", "Out")
    ]
    yield from plain
    for name, value in plain:
        if type(value) in (list, tuple, dict) and len(value) <= _LARGEST_CONTAINER:
            items = value.items() if isinstance(value, dict) else enumerate(value)
            yield from ((f"{name}[{key!r}]", item) for key, item in items if isinstance(key, int | str))


def _outermost_module(step: Step) -> Any:
    return next((scope.module() for scope in step.scopes if scope.module is not None), None)


def _module_paths(
    called: list[tuple[str, Any]], others: list[tuple[str, Any]]
) -> tuple[dict[int, str], dict[int, str]]:
    """Paths of modules and of their tensors. With one model, its own name is left off the front."""
    paths: dict[int, str] = {}
    tensors: dict[int, str] = {}
    for name, root in [*called, *others]:
        numbered = any(path[:1].isdigit() for path, _ in root.named_modules())  # "0" alone says little
        prefix = "" if len(called) == 1 and root is called[0][1] and not numbered else name
        for path, module in root.named_modules():
            paths[id(module)] = paths.get(id(module)) or ".".join(filter(None, (prefix, path))) or name
        for path, tensor in itertools.chain(root.named_parameters(), root.named_buffers()):
            tensors.setdefault(id(tensor), ".".join(filter(None, (prefix, path))))
    return paths, tensors


def _use_local_names(program: Program) -> None:
    """Names that `record` saw. A loop gives one name to many values, which are then numbered."""
    for step in program.steps:
        for value, name in zip(step.inputs, step.kept.names if step.kept else ()):
            value.name = value.name or name or ""
    namesakes: dict[tuple[str, Scope | None], list[Value]] = defaultdict(list)
    for value in program.values:
        if value.name:
            namesakes[value.name, None if value.role or not value.uses else _home(value)].append(value)
    for values in (values for values in namesakes.values() if len(values) > 1):
        for k, value in enumerate(values):
            if value is not values[-1] or not value.role:
                value.name += str(k).translate(_SUBSCRIPTS)


def _home(value: Value) -> Scope | None:
    """The innermost scope that holds both the making of a value and its first use."""
    made = value.maker.scopes if value.maker else []
    return next((scope for scope in reversed(value.uses[0].scopes) if scope in made), None)


def _make_up_names(program: Program, paths: dict[int, str]) -> None:
    counts: dict[str, int] = defaultdict(int)
    sizes = Counter(scope for step in program.steps for scope in step.scopes)
    calls = Counter(id(scope.module()) for scope in sizes if scope.module)

    def numbered(stem: str) -> str:
        counts[stem] += 1
        return stem + str(counts[stem]).translate(_SUBSCRIPTS)

    for value in program.values:  # operands come before results
        if value.name:
            continue
        if value is program.root:
            value.name = "out" if value.size > 1 else "L"
        elif value.maker is not None:
            scope, text = _left_scope(value), _expression(value.maker)
            if scope is not None and (len(text) > _LONGEST_EXPRESSION or sizes[scope] > 1):
                module = id(scope.module and scope.module())
                once = paths.get(module) and calls[module] == 1
                value.name = f"{paths[module]}.out" if once else numbered(scope.name)
            else:
                value.name = text if len(text) <= _LONGEST_EXPRESSION else numbered(value.maker.op.name)
        elif value.original is not None and value.original.name:
            value.name = f"{bracketed(value.original.name)}.detach()"
        elif not value.needs_grad and not value.shape and value.array is not None:
            value.name, value.role = spelled(value.array), "number"
        else:
            stem = "leaf" if value.needs_grad else {"b": "mask", "f": "const"}.get(value.dtype.kind, "index")
            value.name = numbered("detached" if value.is_detached else stem)


def _left_scope(value: Value) -> Scope | None:
    """The outermost module or composite that a value is the result of."""
    around = value.uses[-1].scopes
    return next((scope for scope in value.maker.scopes if scope not in around), None) if value.maker else None


def _expression(step: Step) -> str:
    names = [value.name for value in step.inputs]
    if step.op.look.expression:
        return step.fill(step.op.look.expression, [*map(bracketed, names)])
    return f"{step.op.name}({', '.join(names)})"
