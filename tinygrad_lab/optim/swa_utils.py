"""Average a model's weights over training. The average jitters less than the weights themselves."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

from ..errors import ArgumentError
from ..modes import no_grad
from ..nn import BatchNorm1d, BatchNorm2d, BatchNorm3d, Module
from ..tensors.data import tensor
from ..tensors.tensor import Tensor

__all__ = ["AveragedModel", "get_ema_avg_fn", "get_ema_multi_avg_fn", "update_bn"]


def get_ema_avg_fn(decay: float = 0.999) -> Callable[..., Tensor]:
    """The exponential moving average: each update keeps `decay` of the old average."""
    if not 0 <= decay <= 1:
        raise ArgumentError(f"decay must be from 0 to 1, not {decay}.")
    return lambda average, new, count: decay * average + (1 - decay) * new


def get_ema_multi_avg_fn(decay: float = 0.999) -> Callable[..., None]:
    """The same, for lists of tensors and in place."""
    return _for_each(get_ema_avg_fn(decay))


def _for_each(rule: Callable[..., Tensor]) -> Callable[..., None]:
    @no_grad
    def update(averages: list[Tensor], values: list[Tensor], count: Tensor) -> None:
        for average, new in zip(averages, values, strict=True):
            average.copy_(rule(average, new, count))

    return update


def _running_mean(average: Tensor, new: Tensor, count: Tensor) -> Tensor:
    return average + (new - average) / (count.item() + 1)


class AveragedModel(Module):
    """A copy of `model` that holds the average of the weights given to `update_parameters`."""

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: Callable[..., Tensor] | None = None,
        multi_avg_fn: Callable[..., None] | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn and multi_avg_fn:
            raise ArgumentError("AveragedModel takes avg_fn or multi_avg_fn, but not both.")
        self.module = copy.deepcopy(model) if device is None else copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", tensor(0, device=device))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def _averaged(self, model: Module) -> list[Tensor]:
        return [x.detach() for x in (*model.parameters(), *(model.buffers() if self.use_buffers else ()))]

    @no_grad
    def update_parameters(self, model: Module) -> None:
        """The first call copies the weights. Buffers that are not averaged are copied every time."""
        own = self._averaged(self.module)
        new = [x.to(mine.device) for mine, x in zip(own, self._averaged(model), strict=True)]
        copied = [] if self.use_buffers else list(zip(self.module.buffers(), model.buffers(), strict=True))
        if self.n_averaged == 0:
            copied += zip(own, new)
        else:
            (self.multi_avg_fn or _for_each(self.avg_fn or _running_mean))(own, new, self.n_averaged)
        for mine, x in copied:
            mine.copy_(x)
        self.n_averaged += 1


@no_grad
def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Measure batch norm's statistics afresh, since averaged weights have never seen the data."""
    momenta = {
        m: m.momentum for m in model.modules() if isinstance(m, BatchNorm1d | BatchNorm2d | BatchNorm3d)
    }
    if not momenta:
        return
    was_training = model.training
    for layer in momenta:
        layer.reset_running_stats()
        layer.momentum = None  # which weights all batches equally
    try:
        model.train()
        for batch in loader:
            x = batch[0] if isinstance(batch, list | tuple) else batch
            model(x if device is None else x.to(device))
    finally:
        for layer, momentum in momenta.items():
            layer.momentum = momentum
        model.train(was_training)
