"""Choose the statements of a file that a definition depends on. Training cells and scratch work stay out."""

import ast
import builtins
from collections.abc import Collection, Iterable

from tinygrad_lab.grading.check._statements import DEFINITIONS, IMPORTS, Statement, name_of, settings_among

_LOOPS = (ast.For, ast.While, ast.With)
_CERTAIN = (ast.Assign, ast.AnnAssign, *DEFINITIONS, *IMPORTS)  # these set their names whatever happens


class Support:
    """Statements are known by their positions in the file."""

    def __init__(self, statements: list[Statement], supplied: Collection[str]) -> None:
        """The checker can supply the names in `supplied`, so no `import *` is asked for them."""
        self.statements, self._supplied = statements, supplied
        self.binders: dict[str, list[int]] = {}
        self.changers: dict[str, list[int]] = {}
        self._settings = settings_among(statements)
        for i, statement in enumerate(statements):
            for name in self._changed_by(statement):
                self.changers.setdefault(name, []).append(i)
            for name in statement.binds:
                self.binders.setdefault(name, []).append(i)

    def _changed_by(self, statement: Statement) -> set[str]:
        names = set(statement.alters)
        for decorator in getattr(statement.node, "decorator_list", []):  # `@register` files a function away
            names |= {node.id for node in ast.walk(decorator) if isinstance(node, ast.Name)}
        if isinstance(statement.node, ast.Expr):  # so does `register(f)`
            for call in statement.calls_now[:1]:
                for i in self.binders.get(name_of(call), [])[-1:]:
                    names |= self.statements[i].altered_by(call)
        return names

    def when_used(self, start: Iterable[int], defined: int, used: int, settled: Collection[str]) -> list[int]:
        """What `start` needs, with each name as it was at position `used`. Later cells may reuse it."""
        waiting = [*start, *self._settings]
        chosen = set(waiting)
        while waiting:
            statement = self.statements[i := waiting.pop()]
            # The answer may build on an earlier one of its name: `first = f`, then an `f` that calls `first`.
            own = self.statements[defined].binds & statement.needs_now if i <= defined else set()
            for name in statement.needs.difference(settled) | own:
                moments = [i] * (name in statement.needs_now)
                moments += [used] * ((statement.is_definition and name not in own) or not moments)
                for moment in moments:
                    new = set(self._reaching(name, moment, defined, statement.calls(name))) - chosen
                    chosen |= new
                    waiting += new
        return sorted(chosen)

    def _reaching(self, name: str, moment: int, defined: int, is_called: bool) -> list[int]:
        """The statements that make `name` what it is just before `moment`."""
        binders = self._candidates(name, defined)
        if is_called and any(self.statements[i].is_definition for i in binders if i < moment):
            # A result that takes the name of a function is not the function that was meant.
            binders = [i for i in binders if self._keeps_a_function(self.statements[i], name)]
        earlier = [i for i in binders if i < moment] or binders[:1]
        certain = [k for k, i in enumerate(earlier) if isinstance(self.statements[i].node, _CERTAIN)]
        found = earlier[certain[-1] if certain else 0 :]
        if self.is_imported(name) or not binders:
            return [*found, *self._stars(name)]
        until = moment if found[0] < moment else len(self.statements)
        return [*found, *(i for i in self.changers.get(name, []) if found[0] < i < until)]

    def _keeps_a_function(self, statement: Statement, name: str) -> bool:
        wraps = name in statement.needs_now and not statement.calls(name)  # `f = cache(f)`
        return statement.is_definition or isinstance(statement.node, IMPORTS) or wraps

    def at_the_end(self, start: Iterable[int], defined: int, settled: Collection[str]) -> list[int]:
        """What `start` needs, with every statement that sets or changes those names, as after Run All."""
        waiting, settled = [*start, *self._settings], set(settled)
        chosen = set(waiting)
        while waiting:
            for name in self.statements[waiting.pop()].needs - settled:
                settled.add(name)
                changers = [] if self.is_imported(name) else self.changers.get(name, [])
                new = {*self._candidates(name, defined), *changers, *self._stars(name)} - chosen
                chosen |= new
                waiting += new
        return sorted(chosen)

    def is_imported(self, name: str) -> bool:
        return any(isinstance(self.statements[i].node, IMPORTS) for i in self.binders.get(name, []))

    def _candidates(self, name: str, defined: int) -> list[int]:
        nodes = {i: self.statements[i].node for i in self.binders.get(name, [])}
        if self.is_imported(name) or hasattr(builtins, name):  # a later `sum = 0` is not the `sum` meant
            nodes = {i: n for i, n in nodes.items() if i < defined or isinstance(n, IMPORTS + DEFINITIONS)}
        builds_up = {i for i in nodes if isinstance(nodes[i], _LOOPS) and _updates(nodes[i], name)}
        return [i for i, node in nodes.items() if not isinstance(node, _LOOPS) or i in builds_up] or [*nodes]

    def _stars(self, name: str) -> list[int]:
        if name in self.binders or hasattr(builtins, name) or name in self._supplied:
            return []
        return [i for i, statement in enumerate(self.statements) if statement.source.endswith("import *")]


def _updates(loop: ast.AST | None, name: str) -> bool:
    steps = (node for node in ast.walk(loop) if isinstance(node, ast.AugAssign)) if loop else ()
    return any(getattr(step.target, "id", "") == name for step in steps)
