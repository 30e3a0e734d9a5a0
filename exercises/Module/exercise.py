import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers

SAVED = "p = parameter({a})\nmodel = Model(w=p, inner=Model(b=parameter({b})))\nsaved = model.state_dict()\n"
PROGRAMS = [
    "model = Model(w=parameter({a}))",
    "model = Model(w=parameter({a}), b=parameter({b}))",
    "model = Model(mask=constant({a}), w=parameter({b}))",
    "model = Model(name='net', size=3, bias=None, sizes=[2, 3], w=parameter({a}))",
    "model = Model(inner=Model(w=parameter({a})), w=parameter({b}))",
    "model = Model(a=Model(b=Model(w=parameter({a}))))",
    "model = Model(layers=[Model(w=parameter({a})), Model(w=parameter({b}))])",
    "model = Model(pair=(None, parameter({a})))",
    "model = Model(grid=[[parameter({a})], [Model(), Model(w=parameter({b}))]])",
    "model = Model(w=parameter({a}), b=parameter({a}))",
    "p = parameter({a})\nmodel = Model(w=p, again=p)",
    "layer = Model(w=parameter({a}))\nmodel = Model(first=layer, b=parameter({b}), last=layer)",
    "model = Model(inner=Foreign(Model(w=parameter({a}))))",
    "model = Model(w=parameter({a}))\nmodel.parameters()\nmodel.b = parameter({b})",
    SAVED + "p.data += 10",
    SAVED + "p.data, model.inner.b.data = p.data + 10, -p.data\nmodel.load_state_dict(saved)\np.data += 100",
    SAVED + "model.load_state_dict({{'inner.b': saved['w'], 'w': saved['inner.b']}})",
]


def cases(rng):
    for text in PROGRAMS:
        a, b = numbers(rng, (2,))
        yield {"program": text.format(a=a, b=b)}


class WithAStack:
    def named_parameters(self):
        found, stack = {}, list(self.__dict__.items())[::-1]
        while stack:
            path, thing = stack.pop()
            if type(thing) in (list, tuple):
                stack += [(f"{path}.{i}", item) for i, item in enumerate(thing)][::-1]
            elif callable(getattr(thing, "named_parameters", None)):
                stack += [(f"{path}.{k}", item) for k, item in thing.named_parameters().items()][::-1]
            elif hasattr(thing, "requires_grad") and thing.requires_grad and thing not in found.values():
                found[path] = thing
        return found

    def state_dict(self):
        return {path: param.data.copy() for path, param in self.named_parameters().items()}

    def load_state_dict(self, state):
        for path in state:
            self.named_parameters()[path].data = state[path] + 0

    def parameters(self):
        return [*self.named_parameters().values()]

    def __call__(self, *inputs):
        return self.forward(*inputs)


def oracle(program):
    """The paths and the order that the course's own modules give, which are PyTorch's."""
    import tinygrad_lab as tl
    from tinygrad_lab import nn

    def part(thing):
        if isinstance(thing, nn.Parameter):  # a module lists its own parameters first, so give each its own
            return model(itself=thing, is_wrapped=True)
        if isinstance(thing, list | tuple):
            return nn.ModuleList(map(part, thing))
        return thing if isinstance(thing, nn.Module) else nn.Identity()

    def model(is_wrapped=False, **attributes):
        module = nn.Module()
        for name, thing in attributes.items():
            setattr(module, name, thing if is_wrapped else part(thing))
        return module

    if "saved" in program or "model.b" in program:
        return None
    names = {"Model": model, "Foreign": lambda part: part, "constant": float}
    exec(program, names := names | {"parameter": lambda x: nn.Parameter(tl.tensor([float(x)]))})
    named = {path.removesuffix(".itself"): p.item() for path, p in names["model"].named_parameters()}
    paths = {f"named_parameters()[{path!r}].data": np.array([value]) for path, value in named.items()}
    return {"data of parameters()": [*named.values()], **paths}


IS_PARAMETER, IS_PART = 'getattr(thing, "requires_grad", False)', 'hasattr(thing, "named_parameters")'
IS_NEW, IS_LIST = "id(param) not in seen", "isinstance(thing, list | tuple)"
BY_CLASS = (
    "`isinstance` misses what was made by another copy of the class, as after a cell is run again. Test "
    "for `requires_grad` or `named_parameters` itself."
)
LISTS = "Parameters and parts inside lists and tuples count too, however deep. Let the search call itself."
NOT_A_COPY = "The parameter and the state share one array, so a later step changes both. Copy it."
SPEC = Spec(
    title="A module finds its parameters",
    chapter=14,
    order=1,
    returns=[],
    cases=cases,
    oracle=oracle,
    alternatives=[WithAStack],
    hints=[
        "`vars(self).items()` gives each attribute's name and value, in the order that they were set.",
        "Write a helper that takes a path and a value. It meets a parameter, a part, a list or something "
        "else. For a list it calls itself, and a part can list its own parameters.",
        "Keep the `id` of each parameter that you have listed in a set. `np.array(data)` makes a copy.",
    ],
    mistakes=[
        edit("tests_the_class", IS_PART, "isinstance(thing, Module)", why=BY_CLASS),
        edit("tests_the_class", IS_PARAMETER, 'type(thing).__name__ == "Tensor"', why=BY_CLASS),
        edit(
            "parts_not_searched",
            IS_PART,
            "False",
            why="A part's parameters are the model's too. Ask the part for them, and put its path in front.",
        ),
        edit("lists_not_searched", IS_LIST, "False", why=LISTS),
        edit("lists_not_searched", IS_LIST, "isinstance(thing, list)", why=LISTS),
        edit("lists_not_searched", IS_LIST, f'{IS_LIST} and "." not in path', why=LISTS),
        edit(
            "constants_listed",
            IS_PARAMETER,
            'hasattr(thing, "requires_grad")',
            why="A constant has `requires_grad` too, but it is False. An optimizer must not get it.",
        ),
        edit(
            "shared_parameter_listed_twice",
            IS_NEW,
            "True",
            why="An optimizer would step a parameter once for each time that it is listed. List it once.",
        ),
        edit(
            "path_lacks_its_start",
            'f"{path}.{name}"',
            "name",
            why="Two parts may each have a `weight`. Put the part's path in front, or one hides the other.",
        ),
        edit(
            "alphabetical_order",
            "in vars(self).items()",
            "in sorted(vars(self).items())",
            why="`dir` sorts the names. `vars` keeps the order in which the attributes were set.",
        ),
        edit("state_is_not_a_copy", "np.array(param.data)", "param.data", why=NOT_A_COPY),
        edit("state_is_not_a_copy", "np.array(state[path])", "state[path]", why=NOT_A_COPY),
        edit(
            "parameters_not_updated",
            "param.data = np.array(state[path])",
            "param = np.array(state[path])",
            why="`param = ...` only gives the name a new meaning. Set `param.data`.",
        ),
        edit(
            "loaded_by_position",
            "for path, param in self.named_parameters().items():\n            param.data =",
            "for path, param in zip(state, self.parameters()):\n            param.data =",
            why="A state may list its entries in any order. Look each one up by its path.",
        ),
    ],
)
