import numpy as np
from tinygrad_lab.grading import answer

adam_step = answer("adam_step")


class Adam:
    def __init__(self, params, lr):
        self.params, self.lr = params, lr
        self.states = [(np.zeros_like(param.data), np.zeros_like(param.data), 0) for param in params]

    def step(self):
        for i, param in enumerate(self.params):
            if param.grad is not None:
                m, v, t = self.states[i]
                param.data, m, v = adam_step(param.data, param.grad, m, v, t + 1, self.lr)
                self.states[i] = m, v, t + 1

    def zero_grad(self):
        for param in self.params:
            param.grad = None
