"""A small call of every layer. The tests of values, of seeds and of pictures all go through these."""

import numpy as np

from tests.nn.helpers import make, noise

X, IMAGE, LABELS = noise(3, 4), noise(2, 4, 5, 6), np.array([2, 0, 2])
P, CLASS_WEIGHT = 1 / (1 + np.exp(-X)), np.array([0.5, 1, 2, 3])
VOLUME, SIGNS = noise(2, 2, 3, 4, 3), np.array([1.0, -1.0, -1.0])
BY_AXES = {1: noise(2, 2, 5), 2: noise(2, 2, 4, 5), 3: VOLUME}
IDS = np.array([4, 0, 1, 3, 1, 0])
KINKS = np.array([-7, -3, -1, -0.5, 0, 0.5, 1, 3, 6, 7.0])

# name, arguments, options, inputs
LAYERS = [
    *[(name, (), {}, [X]) for name in ("ReLU", "SiLU", "Sigmoid", "Tanh", "Identity", "PReLU")],
    ("LeakyReLU", (0.2,), {}, [X]),
    ("PReLU", (4, 0.1), {}, [IMAGE]),
    ("ELU", (0.5,), {}, [X]),
    ("GELU", ("tanh",), {}, [X]),
    ("GLU", (1,), {}, [IMAGE]),
    ("Softplus", (2.0, 1.0), {}, [X]),
    ("Softmax", (0,), {}, [X]),
    ("LogSoftmax", (-1,), {}, [X]),
    ("Flatten", (), {}, [IMAGE]),
    ("Flatten", (0, 2), {}, [IMAGE]),
    ("Dropout", (0.0,), {}, [X]),
    ("Linear", (4, 2), {}, [X]),
    ("Linear", (6, 2, False), {}, [IMAGE]),
    ("Embedding", (5, 2, -3), {}, [LABELS]),
    ("BatchNorm1d", (4,), {}, [X]),
    ("BatchNorm1d", (4, 1e-2, None), {}, [IMAGE[0].reshape(5, 4, 6)]),
    ("BatchNorm2d", (4,), {"affine": False, "momentum": 0.7}, [IMAGE]),
    ("BatchNorm2d", (4,), {"track_running_stats": False}, [IMAGE]),
    ("GroupNorm", (2, 4, 1e-2), {}, [IMAGE]),
    ("LayerNorm", (4,), {}, [X]),
    ("LayerNorm", ([5, 6], 1e-2), {"bias": False}, [IMAGE]),
    ("LayerNorm", (4,), {"elementwise_affine": False}, [X]),
    ("RMSNorm", (4, 1e-2), {}, [X]),
    ("Conv1d", (5, 2, 3, 2, 1), {}, [IMAGE[0]]),
    ("Conv2d", (4, 6, (3, 2), (2, 1), (0, 1), (1, 2), 2, False), {}, [IMAGE]),
    ("Conv2d", (4, 2, (2, 3)), {"padding": "same", "padding_mode": "reflect"}, [IMAGE]),
    ("Conv2d", (4, 2, 3), {"padding": (1, 2), "padding_mode": "circular"}, [IMAGE]),
    ("ConvTranspose2d", (4, 6, 3, 2, 1, (1, 0), 2, True, (1, 2)), {}, [IMAGE]),
    ("MaxPool1d", (2,), {}, [X]),
    ("MaxPool2d", (3, 2, 1, (1, 2)), {"ceil_mode": True}, [IMAGE]),
    ("AvgPool1d", (2,), {}, [X]),
    ("AvgPool2d", (3, 2, 1, True, False), {}, [IMAGE]),
    ("AdaptiveAvgPool2d", ((2, None),), {}, [IMAGE]),
    ("Unfold", (2, (1, 2), 1, 3), {}, [IMAGE]),
    ("Fold", ((3, 4), 2, 1, 0, (1, 2)), {}, [noise(2, 8, 4)]),
    ("Upsample", (None, 2), {}, [IMAGE]),
    ("Upsample", ((3, 7), None, "bilinear", True), {}, [IMAGE]),
    ("ConstantPad2d", (1, 2.5), {}, [IMAGE]),
    *[
        (f"{kind}Pad2d", ((1, 2, 0, 3),), {}, [IMAGE])
        for kind in ("Zero", "Reflection", "Replication", "Circular")
    ],
    ("MSELoss", (), {}, [X, P]),
    ("L1Loss", (), {"reduction": "sum"}, [X, P]),
    ("HuberLoss", ("none", 0.5), {}, [X, P]),
    ("SmoothL1Loss", (), {"beta": 0.5}, [X, P]),
    ("NLLLoss", (CLASS_WEIGHT,), {"ignore_index": 0}, [X, LABELS]),
    ("CrossEntropyLoss", (), {}, [X, LABELS]),
    ("CrossEntropyLoss", (CLASS_WEIGHT,), {"label_smoothing": 0.1}, [X, LABELS]),
    ("BCELoss", (CLASS_WEIGHT,), {}, [P, P[::-1]]),
    ("BCEWithLogitsLoss", (), {"pos_weight": CLASS_WEIGHT}, [X, P]),
    ("KLDivLoss", (), {"reduction": "batchmean", "log_target": True}, [X, P]),
    ("MultiheadAttention", (4, 2), {}, [X, P, P * 2]),
    ("TransformerEncoderLayer", (4, 2, 5, 0.0), {"activation": "gelu", "bias": False}, [X]),
    ("TransformerDecoderLayer", (4, 1, 5, 0.0), {"layer_norm_eps": 0.1}, [X, P[:2]]),
]

LAYERS += [
    *[
        (name, args, {}, [np.concatenate([KINKS, 3 * X.ravel()])])
        for name, *args in [
            ("SELU",), ("CELU", 0.5), ("Mish",), ("Hardtanh", -0.5, 3), ("ReLU6",), ("Hardswish",),
            ("Threshold", 0.5, -2), ("Hardshrink",), ("Softshrink", 1), ("Tanhshrink",), ("Softsign",),
            ("LogSigmoid",), ("Softmin", 0),
        ]
    ],
    ("Hardsigmoid", (), {}, [KINKS.astype("float32")]),  # PyTorch's slope is a float32 in any dtype
    *[(name, (0.0,), {}, [x]) for name, x in zip(("Dropout1d", "Dropout2d", "Dropout3d"), BY_AXES.values())],
    ("AlphaDropout", (0.0,), {}, [X]),
    ("Unflatten", (1, (2, 2)), {}, [X]),
    ("Bilinear", (4, 2, 3), {}, [X, P[:, :2]]),
    ("CosineSimilarity", (-1, 1.5), {}, [X, P[:1]]),
    ("PairwiseDistance", (3.0, 0.1, True), {}, [X, P]),
    ("Embedding", (5, 2, None, 0.3, 1.0, True), {}, [LABELS]),
    *[
        ("EmbeddingBag", (5, 2), {"mode": mode, "padding_idx": 1}, inputs)
        for mode in ("mean", "sum", "max")
        for inputs in ([np.array([[0, 1], [4, 3]])], [IDS, np.array([0, 2, 2, 4, 5])])
    ],
    ("EmbeddingBag", (5, 2, 0.3), {"mode": "sum", "include_last_offset": True},
     [LABELS, np.array([0, 1, 3]), SIGNS]),
    ("BatchNorm3d", (2,), {"bias": False}, [VOLUME]),
    ("GroupNorm", (1, 4), {"bias": False}, [X]),
    ("InstanceNorm1d", (3,), {}, [X]),
    ("InstanceNorm2d", (2, 1e-2, 0.3, True, True), {}, [BY_AXES[2]]),
    ("InstanceNorm3d", (2,), {"affine": True}, [VOLUME]),
    ("LocalResponseNorm", (2, 0.5), {}, [IMAGE]),
    ("Conv3d", (2, 4, 2, (1, 2, 1), (1, 0, 1), 1, 2), {}, [VOLUME]),
    ("ConvTranspose1d", (3, 2, 3, 2, 1, 1), {}, [X]),
    ("ConvTranspose3d", (2, 2, 2, (1, 2, 1), (1, 0, 1)), {"groups": 2}, [VOLUME]),
    *[
        (name.format(n), args, {}, [abs(x) if "LP" in name else x])
        for n, x in BY_AXES.items()
        for name, *args in [
            ("MaxPool{}d", 2, None, 1, 1, True, True), ("LPPool{}d", 3, 2, None, True),
            ("AdaptiveAvgPool{}d", 2), ("AdaptiveMaxPool{}d", 2, True), ("ZeroPad{}d", 1),
            ("ConstantPad{}d", 1, 0.5), ("ReflectionPad{}d", 1), ("ReplicationPad{}d", 1),
            ("CircularPad{}d", 1), ("LazyConv{}d", 3, 2), ("LazyConvTranspose{}d", 1, 2),
            ("LazyBatchNorm{}d",),
        ]
    ],
    *[
        (f"MaxUnpool{n}d", (2,), {}, [noise(*[1] * n, 2), np.array([3, 0]).reshape(*[1] * n, 2)])
        for n in BY_AXES
    ],
    ("LazyLinear", (2,), {}, [X]),
    ("AvgPool2d", (2, 2, 1, True, True, 3), {}, [BY_AXES[2]]),
    ("AvgPool3d", (2, 2, 1, True, False), {}, [VOLUME]),
    ("Upsample", (None, (1.7, 0.8), "bicubic", None, True), {}, [BY_AXES[2]]),
    ("UpsamplingNearest2d", (None, 2), {}, [BY_AXES[2]]),
    ("UpsamplingBilinear2d", (3,), {}, [BY_AXES[2]]),
    ("PixelShuffle", (2,), {}, [IMAGE[0]]),
    ("PixelUnshuffle", (2,), {}, [noise(2, 2, 4, 2)]),
    ("PoissonNLLLoss", (), {"full": True}, [X, 4 * P]),
    ("PoissonNLLLoss", (False,), {"eps": 0.1}, [P, 4 * P]),
    ("GaussianNLLLoss", (), {"full": True, "eps": 0.4}, [X, P, P[:, 0]]),
    ("SoftMarginLoss", (), {"reduction": "sum"}, [X[:, 0], SIGNS.astype(int)]),
    ("MultiLabelSoftMarginLoss", (CLASS_WEIGHT,), {}, [X, (X > 0.5).astype(int)]),
    ("MultiMarginLoss", (2, 0.5, CLASS_WEIGHT), {}, [X, LABELS]),
    ("HingeEmbeddingLoss", (0.5,), {}, [X[:, 0], SIGNS.astype(int)]),
    ("MarginRankingLoss", (0.5,), {}, [X[:, 0], P[:, 1], SIGNS]),
    ("CosineEmbeddingLoss", (-0.5,), {"reduction": "none"}, [X, P, SIGNS.astype(int)]),
    ("TripletMarginLoss", (2.0, 1.5, 0.1, True), {}, [X, P, X[::-1]]),
    ("MultiheadAttention", (4, 2, 0.0, True, True, True, 3, 1), {}, [X, P[:, :3], P[:, :1]]),
    ("Transformer", (4, 2, 1, 2, 3, 0.0), {"batch_first": True}, [X, P[:2]]),
]  # fmt: skip


def builder(name, args, options):
    def build(lib):
        def given(x):
            return make(x, lib) if isinstance(x, np.ndarray) else x

        return getattr(lib.nn, name)(*map(given, args), **{key: given(x) for key, x in options.items()})

    return build
