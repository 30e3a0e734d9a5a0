import numpy as np


class Box:
    def __init__(self, value, requires_grad=True):
        self.data, self.requires_grad, self.grad = np.array([value], dtype=float), requires_grad, None

    @property
    def shape(self):
        return self.data.shape


class Foreign:
    """A part that acts like `model` but is not of its class, as one from an earlier run of a cell is not."""

    __slots__ = ("__dict__", "_model")

    def __init__(self, model):
        self._model, self.__dict__ = model, vars(model)

    def __getattr__(self, name):
        return getattr(self._model, name)


def run(Module, program):
    class Model(Module):
        def __init__(self, **attributes):
            for name, value in attributes.items():
                setattr(self, name, value)

        def forward(self, a, b):
            return a - b

    names = {"Model": Model, "Foreign": Foreign, "parameter": Box, "constant": lambda x: Box(x, False)}
    exec(program, names)
    model = names["model"]
    if (named := model.named_parameters()) is None:
        return None
    found = {"data of parameters()": [param.data[0] for param in model.parameters()]}
    found |= {f"named_parameters()[{path!r}].data": param.data for path, param in dict(named).items()}
    found |= {f"saved[{path!r}]": array for path, array in names.get("saved", {}).items()}
    return found | {"model(5, 3)": model(5, 3)}
