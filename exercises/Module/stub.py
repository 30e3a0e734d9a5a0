import numpy as np


class Module:
    """The base class of layers and models. It finds the parameters among its attributes.

    A parameter is anything whose `requires_grad` is true. A part is anything with a `named_parameters`
    method. Go by that, and not by their classes. Both may be in lists or tuples, to any depth.
    Ignore all other attributes. Subclasses need not call an `__init__` of this class.

    >>> from types import SimpleNamespace
    >>> layer, model = Module(), Module()
    >>> layer.weight, layer.size = SimpleNamespace(data=np.ones(2), requires_grad=True), 2
    >>> model.layers = [layer, layer]
    >>> model.state_dict()
    {'layers.0.weight': array([1., 1.])}
    """

    def named_parameters(self):
        """Return a dict from each parameter's path to the parameter, in the order that attributes were set.

        A path joins attribute names and positions in lists with dots. A parameter that can be reached in
        several ways is listed once, under its first path.
        """
        raise NotImplementedError

    def state_dict(self):
        """Return a dict from each parameter's path to a copy of its `data`."""
        raise NotImplementedError

    def load_state_dict(self, state):
        """Set each parameter's `data` to a copy of its entry in `state`. Make no new parameters."""
        raise NotImplementedError

    def parameters(self):
        return list(self.named_parameters().values())

    def __call__(self, *inputs):
        return self.forward(*inputs)
