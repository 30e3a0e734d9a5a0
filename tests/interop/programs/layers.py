"""Each layer's text, its first weights, and its output in training, from the seed alone."""

import torch
import torch.nn.functional as F
from torch import nn

torch.set_printoptions(sci_mode=False)
CELLWISE = (
    "AlphaDropout CELU Dropout ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh Identity LeakyReLU "
    "LogSigmoid Mish PReLU ReLU ReLU6 SELU SiLU Sigmoid Softplus Softshrink Softsign Tanh Tanhshrink Flatten"
)
PER_AXES = {
    "AdaptiveAvgPool": (2,), "AdaptiveMaxPool": (2,), "AvgPool": (2,), "MaxPool": (2,), "LPPool": (2, 2),
    "BatchNorm": (4,), "InstanceNorm": (4,), "Dropout": (), "Conv": (4, 2, 3), "ConvTranspose": (4, 2, 3),
    "LazyConv": (2, 3), "LazyBatchNorm": (), "ZeroPad": (1,), "ReflectionPad": (1,), "ReplicationPad": (1,),
}  # fmt: skip
OTHERS = [
    ("Linear", 4, 3), ("LazyLinear", 3), ("LayerNorm", 4), ("RMSNorm", 4), ("GroupNorm", 2, 4),
    ("Softmax", 1), ("LogSoftmax", 1), ("Softmin", 1), ("Threshold", 0.1, 2),
    ("Unflatten", 1, (2, 2)), ("LocalResponseNorm", 2),
    ("RNN", 4, 3, 2), ("GRU", 4, 3, 2), ("LSTM", 4, 3, 2), ("TransformerEncoderLayer", 4, 2, 8),
]  # fmt: skip
LOSSES = "BCE BCEWithLogits CrossEntropy Huber L1 MSE SmoothL1 SoftMargin PoissonNLL MultiLabelSoftMargin"


def show(layer, *inputs):
    print(layer)
    output = layer(*inputs)
    output = output[0] if isinstance(output, tuple) else output
    weights = sum(p.abs().sum().item() for p in layer.parameters())
    print(
        output.shape, type(output.grad_fn).__name__, f"{weights:.3g} {output.abs().sum():.3g}", torch.rand(1)
    )


def noise(axes):
    return torch.randn(2, 4, *[4] * axes, requires_grad=True)


torch.manual_seed(0)
for name in CELLWISE.split():
    show(getattr(nn, name)(), noise(1))
for name, arguments in PER_AXES.items():
    for axes in (1, 2, 3):
        show(getattr(nn, f"{name}{axes}d")(*arguments), noise(axes))
for name, *arguments in OTHERS:
    show(getattr(nn, name)(*arguments), noise(1))
for name in LOSSES.split():
    show(getattr(nn, f"{name}Loss")(), noise(0).sigmoid(), torch.rand(2, 4))
for layer in (
    nn.PixelShuffle(2),
    nn.PixelUnshuffle(2),
    nn.UpsamplingNearest2d(scale_factor=2),
    nn.Upsample(8),
):
    show(layer, noise(2))
for layer in (nn.Bilinear(4, 4, 2), nn.CosineSimilarity(), nn.PairwiseDistance()):
    show(layer, noise(0), noise(0))
for layer in (nn.Embedding(5, 4, padding_idx=0), nn.EmbeddingBag(5, 4)):
    show(layer, torch.randint(5, (2, 3)))
for first in (True, False):
    show(nn.Transformer(4, 2, 2, 2, 8, batch_first=first), noise(1), noise(1))
    show(nn.MultiheadAttention(4, 2, 0.5, batch_first=first), *[noise(1)] * 3)
print(
    F.gumbel_softmax(noise(0), hard=True), nn.ParameterList([torch.ones(2)]), nn.ModuleDict({"a": nn.ReLU()})
)
for name in ("Adadelta", "Adagrad", "Adam", "AdamW", "LBFGS", "RMSprop", "SGD"):
    print(getattr(torch.optim, name)([noise(0)], lr=0.1))
print(torch.optim.Muon([torch.ones(2, 3)], lr=0.1))
