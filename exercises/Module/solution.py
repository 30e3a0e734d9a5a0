import numpy as np


class Module:
    def named_parameters(self):
        def walk(path, thing):
            if getattr(thing, "requires_grad", False):
                yield path, thing
            elif hasattr(thing, "named_parameters"):
                for name, param in thing.named_parameters().items():
                    yield f"{path}.{name}", param
            elif isinstance(thing, list | tuple):
                for position, item in enumerate(thing):
                    yield from walk(f"{path}.{position}", item)

        found, seen = {}, set()
        for attribute, thing in vars(self).items():
            for path, param in walk(attribute, thing):
                if id(param) not in seen:
                    seen.add(id(param))
                    found[path] = param
        return found

    def state_dict(self):
        return {path: np.array(param.data) for path, param in self.named_parameters().items()}

    def load_state_dict(self, state):
        for path, param in self.named_parameters().items():
            param.data = np.array(state[path])

    def parameters(self):
        return list(self.named_parameters().values())

    def __call__(self, *inputs):
        return self.forward(*inputs)
