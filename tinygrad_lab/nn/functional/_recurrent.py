"""One time step of each recurrent network: from an input x and the old state, the new state.

The same weights serve every step, so their gradient is a sum over time. `w_ih` leads from the input to the
hidden state, and `w_hh` from the old hidden state to the new one.
"""

from ...modes import composite
from ...tensors.tensor import Tensor
from ._layers import linear

Bias = Tensor | None


def _label(**tensors: Tensor) -> None:
    """Give the visualizer these names."""
    for name, tensor in tensors.items():
        tensor.name = name


@composite
def rnn_cell(
    x: Tensor, h: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Bias, b_hh: Bias, nonlinearity: str
) -> Tensor:
    """One step of a plain recurrent network: the input and the old state are mixed, and then squashed.

    Backward: each step multiplies the state's gradient by the same matrix and by a slope of at most 1, so
    over many steps it vanishes or explodes.
    """
    mixed = linear(x, w_ih, b_ih) + linear(h, w_hh, b_hh)
    return mixed.tanh() if nonlinearity == "tanh" else mixed.relu()


@composite
def lstm_cell(
    x: Tensor, h: Tensor, c: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Bias, b_hh: Bias, w_hr: Bias = None
) -> tuple[Tensor, Tensor]:
    """One step of an LSTM: gates choose what its memory c keeps, what is added to it, and what h shows of it.

    Backward: from one memory to the one before, the gradient meets no matrix, only the forget gate. While
    that is near 1, the gradient lasts.
    """
    scores = linear(x, w_ih, b_ih) + linear(h, w_hh, b_hh)
    i, f, g, o = scores.chunk(4, -1)
    input_gate, forget_gate, candidate, output_gate = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    _label(input_gate=input_gate, forget_gate=forget_gate, candidate=candidate, output_gate=output_gate)
    c = forget_gate * c + input_gate * candidate
    _label(c=c)
    h = output_gate * c.tanh()
    return h if w_hr is None else linear(h, w_hr), c  # w_hr projects h down to fewer features


@composite
def gru_cell(x: Tensor, h: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Bias, b_hh: Bias) -> Tensor:
    """One step of a GRU: a gate blends the old state with a candidate for the new one.

    Backward: where the update gate is near 1 the old state is copied, and so is its gradient.
    """
    x_r, x_z, x_n = linear(x, w_ih, b_ih).chunk(3, -1)
    h_r, h_z, h_n = linear(h, w_hh, b_hh).chunk(3, -1)
    reset_gate, update_gate = (x_r + h_r).sigmoid(), (x_z + h_z).sigmoid()
    candidate = (x_n + reset_gate * h_n).tanh()
    _label(reset_gate=reset_gate, update_gate=update_gate, candidate=candidate)
    return candidate + update_gate * (h - candidate)
