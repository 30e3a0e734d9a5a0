"""Each loss as a module. The maths is in `functional`."""

from dataclasses import KW_ONLY

from ..tensors.tensor import Tensor
from . import functional as F
from ._module import Call, settings


class _Loss(Call):
    """Calls its `function` with its settings. Class weights are buffers, so they move with the module."""

    _shown = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("weight", "pos_weight"):
            if name in vars(self):
                self.register_buffer(name, vars(self).pop(name))

    def forward(self, input: Tensor, target: Tensor) -> Tensor:  # type: ignore[override]
        return type(self).function(input, target, **self._options())


@settings
class MSELoss(_Loss):
    """(input − target)²."""

    function = F.mse_loss
    _: KW_ONLY
    reduction: str = "mean"


@settings
class L1Loss(_Loss):
    """|input − target|."""

    function = F.l1_loss
    _: KW_ONLY
    reduction: str = "mean"


@settings
class HuberLoss(_Loss):
    """error² / 2 up to `delta`, and a straight line beyond."""

    function = F.huber_loss
    reduction: str = "mean"
    delta: float = 1.0


@settings
class SmoothL1Loss(_Loss):
    """The L1 loss with its kink rounded off within `beta`."""

    function = F.smooth_l1_loss
    _: KW_ONLY
    reduction: str = "mean"
    beta: float = 1.0


@settings
class NLLLoss(_Loss):
    """−input[label], from log-probabilities."""

    function = F.nll_loss
    weight: Tensor | None = None
    _: KW_ONLY
    ignore_index: int = -100
    reduction: str = "mean"


@settings
class CrossEntropyLoss(_Loss):
    """−log softmax(input)[label], from raw scores: do not apply softmax first."""

    function = F.cross_entropy
    weight: Tensor | None = None
    _: KW_ONLY
    ignore_index: int = -100
    reduction: str = "mean"
    label_smoothing: float = 0.0


@settings
class BCELoss(_Loss):
    """The cross-entropy of yes-or-no answers, from probabilities."""

    function = F.binary_cross_entropy
    weight: Tensor | None = None
    _: KW_ONLY
    reduction: str = "mean"


@settings
class BCEWithLogitsLoss(_Loss):
    """The cross-entropy of yes-or-no answers, from raw scores: do not apply sigmoid first."""

    function = F.binary_cross_entropy_with_logits
    weight: Tensor | None = None
    _: KW_ONLY
    reduction: str = "mean"
    pos_weight: Tensor | None = None


@settings
class KLDivLoss(_Loss):
    """target · (log(target) − input), from log-probabilities."""

    function = F.kl_div
    _: KW_ONLY
    reduction: str = "mean"
    log_target: bool = False


@settings
class PoissonNLLLoss(_Loss):
    """rate − count · log(rate), for counts."""

    function = F.poisson_nll_loss
    log_input: bool = True
    full: bool = False
    _: KW_ONLY
    eps: float = 1e-8
    reduction: str = "mean"

    def forward(self, log_input: Tensor, target: Tensor) -> Tensor:  # type: ignore[override]
        return type(self).function(log_input, target, **self._options())


@settings
class GaussianNLLLoss(_Loss):
    """(log(var) + error² / var) / 2, for a model that predicts its own variance."""

    function = F.gaussian_nll_loss
    _: KW_ONLY
    full: bool = False
    eps: float = 1e-6
    reduction: str = "mean"

    def forward(self, input: Tensor, target: Tensor, var: Tensor) -> Tensor:  # type: ignore[override]
        return type(self).function(input, target, var, **self._options())


@settings
class SoftMarginLoss(_Loss):
    """log(1 + exp(−target · input)), for targets of 1 and −1."""

    function = F.soft_margin_loss
    _: KW_ONLY
    reduction: str = "mean"


@settings
class MultiLabelSoftMarginLoss(_Loss):
    """BCEWithLogitsLoss, averaged over each sample's classes."""

    function = F.multilabel_soft_margin_loss
    weight: Tensor | None = None
    _: KW_ONLY
    reduction: str = "mean"


@settings
class MultiMarginLoss(_Loss):
    """The hinge loss of a support vector machine with several classes."""

    function = F.multi_margin_loss
    p: int = 1
    margin: float = 1.0
    weight: Tensor | None = None
    _: KW_ONLY
    reduction: str = "mean"


@settings
class HingeEmbeddingLoss(_Loss):
    """Shorten the distances whose target is 1, and lengthen the others up to `margin`."""

    function = F.hinge_embedding_loss
    margin: float = 1.0
    _: KW_ONLY
    reduction: str = "mean"


@settings
class MarginRankingLoss(_Loss):
    """Make input1 lead input2 by `margin` where the target is 1, and trail where it is −1."""

    function = F.margin_ranking_loss
    margin: float = 0.0
    _: KW_ONLY
    reduction: str = "mean"

    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:  # type: ignore[override]
        return type(self).function(input1, input2, target, **self._options())


@settings
class CosineEmbeddingLoss(_Loss):
    """Align the pairs whose target is 1, and turn the others apart."""

    function = F.cosine_embedding_loss
    margin: float = 0.0
    _: KW_ONLY
    reduction: str = "mean"

    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:  # type: ignore[override]
        return type(self).function(input1, input2, target, **self._options())


@settings
class TripletMarginLoss(_Loss):
    """Bring the positive nearer to the anchor than the negative is, by `margin`."""

    function = F.triplet_margin_loss
    margin: float = 1.0
    p: float = 2.0
    eps: float = 1e-6
    swap: bool = False
    _: KW_ONLY
    reduction: str = "mean"

    def forward(self, anchor: Tensor, positive: Tensor, negative: Tensor) -> Tensor:  # type: ignore[override]
        return type(self).function(anchor, positive, negative, **self._options())
