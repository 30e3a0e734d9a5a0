"""Draws large.png, the README's picture of a real model: `python docs/img/large.py`."""

from pathlib import Path

import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

import tinygrad_lab as tl
from tinygrad_lab import nn, viz

tl.manual_seed(1)
digits = load_digits()
images = np.pad(zoom(digits.images[3:67] / 16, (1, 3, 3), order=1), ((0, 0), (2, 2), (2, 2)))
x, labels = tl.tensor(images[:, None], tl.float32), tl.tensor(digits.target[3:67])
net = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8 * 13 * 13, 10))

with viz.record():
    loss = nn.functional.cross_entropy(net(x), labels)

view = viz.show(loss)
view.save(Path(__file__).with_suffix(".png"), step=view.steps.index("max_pool, backward"))
