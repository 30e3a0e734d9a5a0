"""The lessons' data."""

from pathlib import Path

import numpy as np


def digits() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(train images, test images, train labels, test labels): 1,347 and 450 digits, 8 × 8, from 0 to 1.

    The split never changes, and has each digit in the same proportion on both sides. The data is
    "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak (UCI Machine Learning
    Repository, CC BY 4.0): the 1,797 images that scikit-learn ships.
    """
    with np.load(Path(__file__).with_name("digits.npz")) as data:
        train_x, test_x = (data[f"{part}_images"].astype(np.float32) / 16 for part in ("train", "test"))
        train_y, test_y = (data[f"{part}_labels"].astype(np.int64) for part in ("train", "test"))
    return train_x, test_x, train_y, test_y


def moons(count: int = 100, noise: float = 0.1, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """(points, sides): `count` shuffled points in the plane, on two interlocking half circles, 0 and 1.

    They are the points of scikit-learn's `make_moons(count, noise=noise, random_state=seed)`.
    """
    upper, lower = np.linspace(0, np.pi, count // 2), np.linspace(0, np.pi, count - count // 2)
    across = np.append(np.cos(upper), 1 - np.cos(lower))
    up = np.append(np.sin(upper), 0.5 - np.sin(lower))
    sides = np.repeat([0, 1], [len(upper), len(lower)]).astype(np.int64)
    random = np.random.RandomState(seed)
    order = random.permutation(count)
    return np.column_stack([across, up])[order] + random.normal(0, noise, (count, 2)), sides[order]
