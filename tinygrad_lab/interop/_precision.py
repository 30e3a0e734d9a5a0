"""Mixed precision, as far as it is switched off. Many training loops name it, and use it only on a GPU."""

import contextlib
import warnings
from typing import Any

from .. import cuda
from ..errors import UnsupportedError


class _Bfloat16:
    """A program may name this dtype, as in a table of choices, but no tensor can have it."""

    def __repr__(self) -> str:
        return "torch.bfloat16"

    @property
    def dtype(self) -> Any:  # what is asked of anything that is given as a dtype
        raise UnsupportedError("torch.bfloat16 is out of scope: here `torch` is tinygrad_lab. Use float32.")


bfloat16 = _Bfloat16()


def _require_off(name: str, device: str, enabled: bool) -> None:
    if enabled and str(device).startswith("cuda") and not cuda.is_available():
        warnings.warn(f"{name} is for CUDA, which is not available, so it is disabled.", stacklevel=3)
    elif enabled:
        raise UnsupportedError(
            f"torch.amp.{name} is out of scope: here `torch` is tinygrad_lab, which leaves out mixed "
            "precision. Pass enabled=False."
        )


class autocast(contextlib.ContextDecorator):
    def __init__(
        self, device_type: str, dtype: Any = None, enabled: bool = True, cache_enabled: bool | None = None
    ) -> None:
        _require_off("autocast", device_type, enabled)

    def __enter__(self) -> "autocast":
        return self

    def __exit__(self, *error: object) -> None:
        """Nothing was changed."""


class GradScaler:
    """A disabled scaler multiplies the loss by 1, and never skips a step."""

    def __init__(self, device: str = "cuda", *settings: Any, enabled: bool = True, **more: Any) -> None:
        _require_off("GradScaler", device, enabled)

    def scale(self, outputs: Any) -> Any:
        return outputs

    def step(self, optimizer: Any, *args: Any, **options: Any) -> Any:
        return optimizer.step(*args, **options)

    def unscale_(self, optimizer: Any) -> None:
        """The gradients have their true size already."""

    def update(self, new_scale: Any = None) -> None:
        """The scale stays 1."""

    def get_scale(self) -> float:
        return 1.0

    def is_enabled(self) -> bool:
        return False

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: Any) -> None:
        """A disabled scaler has no state."""


def cuda_autocast(enabled: bool = True, dtype: Any = None, cache_enabled: bool = True) -> autocast:
    return autocast("cuda", dtype, enabled)


def cuda_scaler(*settings: Any, **options: Any) -> GradScaler:
    return GradScaler("cuda", *settings, **options)
