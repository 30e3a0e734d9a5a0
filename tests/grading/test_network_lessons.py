"""Lessons 15 and 16: answers as learners write them, beside those that the exercises list themselves."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.grading.helpers import defined
from tinygrad_lab import grading
from tinygrad_lab.grading.check import proof

RIGHT = {
    "dropout_backward(grad, kept, p, training)": """
        result = grad.copy()
        if training:
            result[~kept] = 0
            result *= 1 / (1 - p)
        return result""",
    "batch_norm_backward(grad, x, gamma, eps)": """
        last = np.moveaxis(x, 1, -1).shape
        rows, g = (np.moveaxis(a, 1, -1).reshape(-1, len(gamma)) for a in (x, grad))
        n, r = len(rows), 1 / np.sqrt(rows.var(0) + eps)
        u = (rows - rows.mean(0)) * r
        dx = gamma * r / n * (n * g - g.sum(0) - u * (g * u).sum(0))
        return np.moveaxis(dx.reshape(last), -1, 1), (g * u).sum(0), g.sum(0)""",
    "batched_conv2d_backward(grad, x, w, stride, padding)": """
        dx, dw, db = np.zeros_like(x), np.zeros_like(w), np.zeros(len(w))
        for n, f, i, j in np.ndindex(grad.shape):
            db[f] += grad[n, f, i, j]
            for c, a, b in np.ndindex(w.shape[1:]):
                r, q = i * stride + a - padding, j * stride + b - padding
                if 0 <= r < x.shape[2] and 0 <= q < x.shape[3]:
                    dx[n, c, r, q] += grad[n, f, i, j] * w[f, c, a, b]
                    dw[f, c, a, b] += grad[n, f, i, j] * x[n, c, r, q]
        return dx, dw, db""",
    "standardize_inputs(x, train)": """
        std = train.std(0)
        std[std == 0] = 1
        return (x - train.mean(0)) / std""",
    "standardize_inputs(new, train)": """
        std = np.std(train, axis=0, keepdims=True)
        return (new - np.mean(train, axis=0)) / np.where(std < 1e-8, 1, std)""",
    "kaiming_weights(noise, slope)": "return noise * (2 / (1 + slope * slope) / noise[0].size) ** 0.5",
    "revive_units(z, bias)": """
        new, dead = bias.copy(), z.max(0) <= 0
        new[dead] -= z[:, dead].mean(0)
        return new""",
    "sigmoid_cross_entropy(z, t)": """
        costs = np.maximum(z, 0) - z * t + np.log1p(np.exp(-abs(z)))
        return float(costs.sum(1).mean()), (1 / (1 + np.exp(-z)) - t) / z.shape[0]""",
    "choose_rate(rates, losses)": """
        best, lowest = None, np.inf
        for i in np.argsort(rates):
            if np.isfinite(losses[i]).all() and np.mean(losses[i]) < lowest:
                best, lowest = float(rates[i]), np.mean(losses[i])
        return best""",
    "accumulated_step(optimizer, loss_fn, pieces)": """
        n, total = np.sum([x.shape[0] for x, y in pieces]), 0
        optimizer.zero_grad(set_to_none=True)
        for x, y in pieces:
            loss = loss_fn(x, y)
            total += float(loss) * len(y)
            loss *= len(y)
            loss /= n
            loss.backward()
        optimizer.step()
        return total / n""",
}


@pytest.mark.parametrize("signature", RIGHT)
def test_a_right_answer_in_another_style_passes(signature):
    name = signature.partition("(")[0]
    exercise = grading.exercise(name)
    answer = defined(name, f"import numpy as np\ndef {signature}: {RIGHT[signature]}")
    for student in ("", "a", "b"):
        result = proof.verdict(exercise, exercise._driven(answer), student)
        assert result, result.message


def test_an_unfinished_network_is_told_what_is_left():
    exercise = grading.exercise("network_backward")

    def nearly(*arguments):
        return {k: v for k, v in exercise._reference(*arguments).items() if k not in ("z", "w1")}

    result = proof.verdict(exercise, exercise._driven(nearly), "")
    assert "Still to do: the gradients of z, w1." in result.message


def test_the_stand_in_tensors_of_accumulated_step_agree_with_the_engine():
    exercise = grading.exercise("accumulated_step")
    for case in exercise._cases():
        w = tl.tensor(case["weights"], requires_grad=True)
        w.grad = tl.tensor(case["leftover_grad"])
        pieces = list(zip(*(tl.tensor(case[name]).split(case["sizes"]) for name in ("inputs", "targets"))))
        optimizer = tl.optim.SGD([w], lr=case["lr"])
        loss = exercise._reference(optimizer, lambda x, y, w=w: ((x @ w - y) ** 2).mean(), pieces)
        want = exercise._call(exercise._right_rule, case).values
        np.testing.assert_allclose([loss, *w.tolist()], [want["loss"], *want["new weights"]], atol=1e-12)
