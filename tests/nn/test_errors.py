"""Each slip raises the type that PyTorch raises, and the message has the values and the way out."""

import pytest

import tinygrad_lab as tl
import tinygrad_lab.nn.functional as F
from tests.nn.helpers import make, noise, ones, placed, refuses
from tinygrad_lab import nn, optim
from tinygrad_lab.utils.data import DataLoader, TensorDataset, random_split


class NoSuper(nn.Module):
    def __init__(self):
        self.layer = nn.Linear(1, 1)


def leaf():
    return ones(2).requires_grad_()


def clip_nan():
    p = leaf()
    p.grad = p.detach() * tl.nan
    nn.utils.clip_grad_norm_(p, 1, error_if_nonfinite=True)


def attend(**options):
    return placed(nn.MultiheadAttention(4, 2))(*[ones(3, 2, 4)] * 3, **options)


SLIPS = [
    (RuntimeError, ["(3, 4)", "(2, 5)", "in_features"], lambda: placed(nn.Linear(4, 3))(ones(2, 5))),
    (RuntimeError, ["float64", "float32", ".float()"], lambda: placed(nn.Linear(4, 3))(make(noise(2, 4)))),
    (RuntimeError, ["(4, 1)", "(3, 3)"], lambda: F.linear(ones(3, 2), ones(3, 2), ones(4, 1))),
    (TypeError, ["ndarray", "tl.tensor"], lambda: nn.Linear(4, 3)(noise(2, 4))),
    (RuntimeError, ["int64", ".float()"], lambda: F.gelu(make([1]))),
    (IndexError, ["Target 3", "3 classes"], lambda: F.cross_entropy(ones(2, 3), make([0, 3]))),
    (IndexError, ["Target -1"], lambda: F.nll_loss(ones(2, 3), make([0, -1]))),
    (RuntimeError, ["float32", ".long()"], lambda: F.cross_entropy(ones(2, 3), ones(2))),
    (ValueError, ["(2,)", "(2, 1)"], lambda: F.cross_entropy(ones(2, 3), ones(2, 1).long())),
    (RuntimeError, ["(2, 5, 9)", "flatten"], lambda: F.cross_entropy(ones(2, 5, 9), ones(2, 5).long())),
    (RuntimeError, ["weight", "(3,)", "(2,)"], lambda: F.cross_entropy(ones(2, 3), make([0, 1]), ones(2))),
    (RuntimeError, ["label_smoothing", "2"], lambda: F.cross_entropy(ones(3), make(0), label_smoothing=2)),
    (
        RuntimeError,
        ["ignore_index", "probabilities"],
        lambda: F.cross_entropy(ones(3), ones(3), ignore_index=0),
    ),
    (ValueError, ["'avg'", "'mean'"], lambda: F.mse_loss(ones(2), ones(2), reduction="avg")),
    (ValueError, ["(2, 1)", "(2,)", "squeeze"], lambda: nn.BCEWithLogitsLoss()(ones(2, 1), ones(2))),
    (RuntimeError, ["-0.5", "with_logits"], lambda: nn.BCELoss()(make([-0.5, 0.5]), ones(2))),
    (RuntimeError, ["(2, 1)", "(2,)"], lambda: F.binary_cross_entropy(ones(2), ones(2), ones(2, 1))),
    (RuntimeError, ["delta"], lambda: F.huber_loss(ones(2), ones(2), delta=0)),
    (IndexError, ["Id 4", "num_embeddings"], lambda: placed(nn.Embedding(4, 2))(make([4]))),
    (IndexError, ["Id -1"], lambda: placed(nn.Embedding(4, 2))(make([-1]))),
    (RuntimeError, [".long()"], lambda: placed(nn.Embedding(4, 2))(ones(2))),
    (RuntimeError, ["Label 3"], lambda: F.one_hot(make([3]), 3)),
    (ValueError, ["(1, 2)", "eval()"], lambda: placed(nn.BatchNorm1d(2))(ones(1, 2))),
    (ValueError, ["4 axes", "(3, 2)"], lambda: placed(nn.BatchNorm2d(2))(ones(3, 2))),
    (RuntimeError, ["(3, 1)", "(2,)"], lambda: placed(nn.BatchNorm1d(2))(ones(3, 1))),
    (RuntimeError, ["(3,)", "(3, 1)"], lambda: placed(nn.LayerNorm(3))(ones(3, 1))),
    (ValueError, ["5 channels", "2 groups"], lambda: nn.GroupNorm(2, 5)),
    (RuntimeError, ["3 input channels", "permute"], lambda: placed(nn.Conv2d(3, 1, 1))(ones(1, 8, 8, 3))),
    (RuntimeError, ["(8, 8)", "unsqueeze"], lambda: placed(nn.Conv2d(1, 1, 1))(ones(8, 8))),
    (RuntimeError, ["(5, 5)", "smaller kernel"], lambda: placed(nn.Conv2d(1, 1, 5))(ones(1, 3, 3))),
    (ValueError, ["same", "stride"], lambda: nn.Conv2d(1, 1, 3, 2, "same")),
    (RuntimeError, ["padding", "-1"], lambda: nn.Conv2d(1, 1, 3, padding=-1)),
    (TypeError, ["padding", "whole number"], lambda: nn.ConvTranspose2d(1, 1, 3, padding="same")),
    (RuntimeError, ["half"], lambda: F.max_pool2d(ones(1, 4, 4), 2, padding=2)),
    (ValueError, ["'middle'", "split"], lambda: F.max_pool2d(ones(1, 4, 4), 2, ties="middle")),
    (RuntimeError, ["at most 2"], lambda: F.pad(ones(1, 3), (3, 0), "reflect")),
    (RuntimeError, ["pair", "(1, 1, 1)"], lambda: F.pad(ones(3, 3), (1, 1, 1))),
    (ValueError, ["'cubic'", "'bicubic'"], lambda: F.interpolate(ones(1, 1, 2, 2), 4, mode="cubic")),
    (ValueError, ["1.5"], lambda: nn.Dropout(1.5)),
    (
        RuntimeError,
        ["(2, 3)", "(2, 4)"],
        lambda: F.scaled_dot_product_attention(ones(2, 3), ones(2, 4), ones(2, 4)),
    ),
    (
        RuntimeError,
        ["int64", ".bool()"],
        lambda: F.scaled_dot_product_attention(*[ones(2, 2)] * 3, ones(2, 2).long()),
    ),
    (RuntimeError, ["attn_mask", "(3, 3)", "(2, 2)"], lambda: attend(attn_mask=ones(2, 2))),
    (RuntimeError, ["key_padding_mask", "(2, 3)"], lambda: attend(key_padding_mask=ones(3, 2))),
    (RuntimeError, ["is_causal", "triu"], lambda: attend(is_causal=True)),
    (TypeError, ["'_freeze'", "does not support"], lambda: nn.Embedding(2, 2, _freeze=True)),
    (TypeError, ["MaxPool2d()", "'indices'"], lambda: nn.MaxPool2d(2, indices=True)),
    (TypeError, ["MSELoss()", "'average'"], lambda: nn.MSELoss(average=False)),
    (ValueError, ["antialias", "'nearest'"], lambda: F.interpolate(ones(1, 1, 2), 4, antialias=True)),
    (ValueError, ["lanczos", "antialias=True"], lambda: F.interpolate(ones(1, 1, 2, 2), 4, mode="lanczos")),
    (ValueError, ["'area'", "align_corners"], lambda: F.interpolate(ones(1, 1, 2), 1, None, "area", True)),
    (ValueError, ["recompute"], lambda: F.interpolate(ones(1, 1, 2), 4, recompute_scale_factor=True)),
    (RuntimeError, ["divisor_override"], lambda: F.avg_pool2d(ones(1, 2, 2), 2, divisor_override=0)),
    (RuntimeError, ["index 4", "output_size"], lambda: F.max_unpool1d(ones(1, 2), make([[0, 4]]), 2)),
    (ValueError, ["(4,)", "(7,)"], lambda: F.max_unpool1d(ones(1, 2), make([[0, 2]]), 2, output_size=[7])),
    (RuntimeError, ["(1, 2)", "(1, 1)"], lambda: F.max_unpool1d(ones(1, 2), make([[0]]), 2)),
    (RuntimeError, [".long()"], lambda: F.max_unpool1d(ones(1, 2), ones(1, 2), 2)),
    (ValueError, ["(5,)", "(7,)"], lambda: placed(nn.ConvTranspose1d(1, 1, 3, 2))(ones(1, 2), [7])),
    (RuntimeError, ["4 channels", "(3, 2, 2)"], lambda: F.pixel_shuffle(ones(3, 2, 2), 2)),
    (
        RuntimeError,
        ["(1, 2, 2, 3)", "columns, 2)"],
        lambda: F.grid_sample(ones(1, 1, 2, 2), ones(1, 2, 2, 3)),
    ),
    (ValueError, ["(batch, 2, 3)", "(2, 3)"], lambda: F.affine_grid(ones(2, 3), (1, 1, 2, 2))),
    (RuntimeError, ["dropout1d", "(4,)"], lambda: F.dropout1d(ones(4))),
    (ValueError, ["instance_norm", "(2, 3, 1)"], lambda: nn.InstanceNorm1d(3)(ones(2, 3, 1))),
    (RuntimeError, ["offsets", "[1, 2]"], lambda: F.embedding_bag(make([0, 1]), ones(2, 2), make([1, 2]))),
    (ValueError, ["offsets", "(2,)"], lambda: F.embedding_bag(make([0, 1]), ones(2, 2))),
    (RuntimeError, ["(2, 1)", "(2,)"], lambda: F.margin_ranking_loss(ones(2, 1), ones(2, 1), ones(2))),
    (ValueError, ["negative"], lambda: F.gaussian_nll_loss(ones(2), ones(2), -ones(2))),
    (RuntimeError, ["Target 3"], lambda: F.multi_margin_loss(ones(1, 3), make([3]))),
    (RuntimeError, ["(3, 4)", "(2, 4)"], lambda: placed(nn.Bilinear(3, 4, 1))(ones(2, 4), ones(2, 3))),
    (AssertionError, ["5", "num_heads 2"], lambda: nn.MultiheadAttention(5, 2)),
    (ValueError, ["rho", "2"], lambda: optim.Adadelta([leaf()], rho=2)),
    (TypeError, ["'differentiable'"], lambda: optim.AdamW([leaf()], differentiable=True)),
    (ValueError, ["num_workers", "-1"], lambda: DataLoader([1], num_workers=-1)),
    (AttributeError, ["NoSuper", "super().__init__()"], NoSuper),
    (NotImplementedError, ["ModuleList", "forward"], lambda: nn.ModuleList()(ones(1))),
    (TypeError, ["Linear.weight", "Parameter"], lambda: setattr(nn.Linear(2, 1), "weight", ones(1, 2))),
    (TypeError, ["Module", "list", "*"], lambda: nn.Sequential([nn.ReLU()])),
    (TypeError, ["ReLU()"], lambda: nn.Sequential(nn.ReLU)),
    (KeyError, ["'weight'", "taken"], lambda: nn.Linear(1, 1).register_buffer("weight", ones(1))),
    (ValueError, ["empty", "ModuleList"], lambda: optim.SGD(nn.ReLU().parameters())),
    (TypeError, ["[w]"], lambda: optim.SGD(leaf())),
    (TypeError, ["model.parameters()"], lambda: optim.SGD(nn.Sequential(nn.Linear(1, 1)))),
    (ValueError, ["non-leaf", "mul"], lambda: optim.SGD([leaf() * 0.1])),
    (ValueError, ["two groups"], lambda: optim.SGD([{"params": leaf()}] * 2)),
    (ValueError, ["lr", "-1"], lambda: optim.Adam([leaf()], lr=-1)),
    (ValueError, ["betas"], lambda: optim.Adam([{"params": [leaf()], "betas": (0.9, 1)}])),
    (ValueError, ["nesterov", "momentum"], lambda: optim.SGD([leaf()], nesterov=True)),
    (RuntimeError, ["nan", "detect_anomaly"], clip_nan),
    (ValueError, ["(3,)", "fan"], lambda: nn.init.xavier_uniform_(ones(3))),
    (ValueError, ["(3, 2)", "(2,)"], lambda: TensorDataset(ones(3, 2), ones(2))),
    (ValueError, ["[2, 2]", "5"], lambda: random_split(range(5), [2, 2])),
    (RuntimeError, ["(2,)", "(3,)", "collate_fn"], lambda: list(DataLoader([ones(2), ones(3)], 2))),
]


@pytest.mark.parametrize(("error", "words", "call"), SLIPS, ids=[" ".join(row[1]) for row in SLIPS])
def test_the_error_teaches(error, words, call):
    refuses(error, words, call)


def test_a_refused_batch_is_not_counted():
    norm = placed(nn.BatchNorm1d(2))
    refuses(ValueError, [], lambda: norm(ones(1, 2)))
    assert norm.num_batches_tracked.item() == 0 and norm.running_var.tolist() == [1, 1]


def test_a_parameter_listed_twice_warns():
    with pytest.warns(UserWarning, match="twice"):
        optim.SGD([leaf()] * 2)
