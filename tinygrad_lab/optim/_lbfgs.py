"""L-BFGS: Newton's method, with the curvature estimated from how the gradient changed over the last steps.

All the parameters form one vector. The state has PyTorch's keys, so that either can continue the other's.
"""

from collections.abc import Callable, Iterable
from typing import Any

from ..errors import ArgumentError
from ..modes import enable_grad, no_grad
from ..tensors.arguments import checked
from ..tensors.data import tensor
from ..tensors.functions import cat
from ..tensors.tensor import Tensor
from ._line_search import Point, Search
from ._optimizer import Group, Optimizer, State


class LBFGS(Optimizer):
    """Few steps for a smooth loss with no noise, as on a whole data set. `step` needs a closure."""

    @checked
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        limits = {"max_iter": max_iter, "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval}
        tolerances = {"tolerance_grad": tolerance_grad, "tolerance_change": tolerance_change}
        super().__init__(
            params,
            {
                "lr": lr,
                **limits,
                **tolerances,
                "history_size": history_size,
                "line_search_fn": line_search_fn,
            },
        )

    def _check(self, group: Group) -> None:
        if self.param_groups:
            raise ArgumentError("LBFGS treats all its parameters as one vector, so it takes only one group.")
        if not group["lr"] >= 0 or group["history_size"] < 1:
            raise ArgumentError(
                f"LBFGS cannot work with lr={group['lr']}, history_size={group['history_size']}."
            )
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise ArgumentError(f"line_search_fn is None or 'strong_wolfe', not {group['line_search_fn']!r}.")

    def _restored(self, saved: State, p: Tensor) -> State:
        cells = sum(x.numel() for x in self._parameters())

        def copied(value: Any) -> Any:
            if isinstance(value, list):
                return [copied(item) for item in value]
            if getattr(value, "shape", ()) not in ((), (cells,)):
                raise ArgumentError(f"This state has vectors of shape {value.shape}, for {cells} parameters.")
            return tensor(value, p.dtype, p.device) if hasattr(value, "shape") else value

        return {key: copied(value) for key, value in saved.items()}

    def _gradient(self) -> Tensor:
        return cat(
            [p.new_zeros(p.numel()) if p.grad is None else p.grad.flatten() for p in self._parameters()]
        )

    def _move(self, t: Any, direction: Tensor) -> None:
        parameters = self._parameters()
        for p, part in zip(parameters, (t * direction).split([p.numel() for p in parameters])):
            p.add_(part.reshape(p.shape))

    @no_grad
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Make up to `max_iter` moves, and return the loss from before them."""
        if closure is None:
            raise TypeError(
                "LBFGS works out the loss several times in a step, so it needs step(closure): a function "
                "that calls zero_grad, computes the loss, calls backward on it, and returns it."
            )
        evaluate, state = enable_grad(closure), self.state[self._parameters()[0]]
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)

        def measure() -> tuple[Any, Tensor]:
            if (loss := evaluate()) is None:
                raise TypeError("The closure of LBFGS must return the loss.")
            state["func_evals"] += 1
            return loss, self._gradient()

        first, grad = measure()
        self._descend(measure, float(first), grad, state, self.param_groups[0])
        return first

    def _descend(
        self, measure: Callable[[], Any], loss: float, grad: Tensor, state: State, group: Group
    ) -> None:
        last_eval, tiny = state["func_evals"] - 1 + group["max_eval"], group["tolerance_change"]
        for moves_left in reversed(range(group["max_iter"])):
            if grad.abs().max() <= group["tolerance_grad"]:
                return
            d = _direction(grad, state, group["history_size"])
            # With no curvature to go by, the very first move is kept short.
            t = group["lr"] * (min(1.0, 1 / grad.abs().sum()) if state["n_iter"] == 1 else 1)
            state.update(d=d, t=t, prev_flat_grad=grad, prev_loss=loss)
            if (slope := grad.dot(d)) > -tiny:
                return
            if group["line_search_fn"]:
                budget = last_eval - state["func_evals"]
                state["t"], loss, grad, _ = self._search(measure, Point(0, loss, grad, slope), t, d, budget)
            self._move(state["t"], d)
            if moves_left and not group["line_search_fn"]:
                found, grad = measure()
                loss = float(found)
            stalled = (state["t"] * d).abs().max() <= tiny or abs(loss - state["prev_loss"]) < tiny
            if stalled or state["func_evals"] >= last_eval:
                return

    def _search(self, measure: Callable[[], Any], start: Point, t: Any, d: Tensor, budget: int) -> Point:
        origin = [p.clone() for p in self._parameters()]

        def visit(t: Any) -> Point:
            try:
                self._move(t, d)
                loss, grad = measure()
                return Point(t, float(loss), grad, grad.dot(d))
            finally:
                for p, old in zip(self._parameters(), origin):
                    p.copy_(old)

        return Search(visit, start, d.abs().max(), budget).run(t)


def _direction(grad: Tensor, state: State, history_size: int) -> Tensor:
    """−H⁻¹ · grad, where H fits H · s = y for each remembered move s, and the change y in the gradient."""
    state["n_iter"] += 1
    if state["n_iter"] == 1:
        state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
        return -grad
    s, y = state["d"] * state["t"], grad - state["prev_flat_grad"]
    if (curvature := y.dot(s)) > 1e-10:  # a move where the loss curved down would spoil the estimate
        for key, value in (("old_dirs", y), ("old_stps", s), ("ro", 1 / curvature)):
            state[key] = [*state[key], value][-history_size:]
        state["H_diag"] = curvature / y.dot(y)
    history = list(zip(state["old_stps"], state["old_dirs"], state["ro"]))
    # Take out what each remembered move explains, scale the rest, and then put those parts back as moves.
    direction, shares = -grad, []
    for s, y, rho in reversed(history):
        shares.append(s.dot(direction) * rho)
        direction = direction - shares[-1] * y
    direction = direction * state["H_diag"]
    for s, y, rho in history:
        direction = direction + (shares.pop() - y.dot(direction) * rho) * s
    return direction
