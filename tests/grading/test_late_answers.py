"""Answers to chapters 17 and 18 as learners type them, handed in as files. Model-written."""

import pytest

from tests.grading.copying import CATALOG
from tinygrad_lab.grading.check import cards
from tinygrad_lab.grading.check.submission import Submission

RIGHT = """
import textwrap
from collections import namedtuple
import numpy as np

def sigmoid(s):
    return 1 / (1 + np.exp(-s))

def rnn_step_backward(grad, out, h, x, w, u):
    da = grad / np.cosh(h @ w + x @ u) ** 2
    return [w.dot(da.T).T, h.T.dot(da), x.T.dot(da)]

def rnn_backward(grad, out, h0, x, w, u):
    dh, dw, du = 0, 0, 0
    for t in range(len(x))[::-1]:
        dh, a, b = rnn_step_backward(dh + grad[t], out[t], out[t - 1] if t else h0, x[t], w, u)
        dw, du = dw + a, du + b
    return dh, dw, du

def gradient_norms(grad, states, w):
    if len(states) == 0:
        return [np.sqrt(np.sum(grad * grad))]
    earlier = rnn_step_backward(grad, states[-1], 0 * grad, np.arctanh(states[-1]), w, np.eye(len(w)))[0]
    return gradient_norms(grad, [], w) + gradient_norms(earlier, states[:-1], w)

def lstm_step(scores, c):
    i, f, z, o = np.hsplit(scores, 4)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(z)
    return np.tanh(c) * sigmoid(o), c

def lstm_step_backward(grad, scores, c):
    dh, dc = grad
    i, f, z, o = np.hsplit(scores, 4)
    i, f, z, o, t = sigmoid(i), sigmoid(f), np.tanh(z), sigmoid(o), np.tanh(lstm_step(scores, c)[1])
    dc = dc + dh * o * (1 - t * t)
    parts = dc * z * (i - i * i), dc * c * (f - f * f), dc * i * (1 - z * z), dh * t * (o - o * o)
    return np.concatenate(parts, -1), dc * f

Equation = namedtuple("Equation", "name op operands")

def capture_program(tape, inputs, outputs):
    names, constants, program = {id(a): n for n, a in inputs.items()}, {}, []
    def name(array):
        if id(array) not in names:
            names[id(array)] = f"c{len(constants)}"
            constants[names[id(array)]] = array.copy()
        return names[id(array)]
    for op, operands, result in tape:
        program.append(Equation(f"v{len(program)}", op, tuple(map(name, operands))))
        names[id(result)] = program[-1].name
    return program, constants, [name(array) for array in outputs]

def remove_dead_code(program, outputs):
    if not program:
        return []
    *before, last = program
    if last[0] not in outputs:
        return remove_dead_code(before, outputs)
    return remove_dead_code(before, outputs + list(last[2])) + [last]

def share_subexpressions(program, outputs):
    for k, (name, op, operands) in enumerate(program):
        for old, *rest in program[:k]:
            if rest == [op, operands]:
                swap = lambda names: tuple(old if each == name else each for each in names)
                later = [(n, o, swap(names)) for n, o, names in program[k + 1 :]]
                return share_subexpressions(program[:k] + later, list(swap(outputs)))
    return program, outputs

def liveness(program, outputs):
    made, frees = {e[0] for e in program} - set(outputs), []
    for k, (name, _, operands) in enumerate(program):
        later = {each for e in program[k + 1 :] for each in e[2]}
        frees.append(tuple({name, *operands} & made - later))
    return frees

def generate_python(program, inputs, outputs, frees):
    body = ""
    for (name, op, operands), names in zip(program, frees):
        body += f"{name} = {op}({','.join(operands)})\\n" + "".join(f"del {each}\\n" for each in names)
    return f"def run({','.join(inputs)}):\\n" + textwrap.indent(f"{body}return [{','.join(outputs)}]", "  ")
"""
# The exercise, a slip in the answer above, and the name that it should get.
SLIPS = [
    ("rnn_step_backward", "w.dot(da.T).T", "da.dot(w)", "missing_transpose"),
    ("rnn_backward", "out[t - 1] if t else h0", "out[t - 1]", "first_state_wraps_around"),
    ("rnn_backward", "dw + a, du + b", "a, b", "overwrites_gradient"),
    ("gradient_norms", "np.sqrt(np.sum(grad * grad))", "np.sum(grad * grad)", "wrong_norm"),
    ("lstm_step", "sigmoid(f) * c", "sigmoid(-f) * c", "forget_gate_inverted"),
    ("lstm_step_backward", "dc = dc + dh", "dc = dh", "missing_term"),
    ("lstm_step_backward", "dc = dc + dh", "dc += dh", "changes_input"),
    ("capture_program", "id(", "str(", "known_by_value"),
    ("remove_dead_code", "list(last[2])", "list(last[2][:1])", "one_operand_only"),
    ("remove_dead_code", "last[0] not in outputs", "last[0] not in str(outputs)", "part_of_a_name"),
    ("share_subexpressions", "list(swap(outputs))", "outputs", "outputs_not_renamed"),
    ("liveness", " - set(outputs)", "", "frees_outputs"),
    ("generate_python", "[{','.join(outputs)}]", "{outputs}", "names_in_quotes"),
]


def submitted(source, runner, secret="term"):
    return Submission({"a.py": [("a.py", source)]}, CATALOG, runner, secret)


@pytest.mark.slow
@pytest.mark.parametrize("secret", ["", "a", "b"])
def test_right_answers_pass(runner, secret):
    submission = submitted(RIGHT, runner, secret)
    results = [submission.result(name) for name, e in CATALOG.items() if e.chapter in (17, 18)]
    assert len(results) == 10 and [result.message for result in results if not result] == []


@pytest.mark.slow
@pytest.mark.parametrize(("name", "old", "new", "mistake"), SLIPS)
def test_a_slip_is_named_in_other_code_than_the_solutions(runner, name, old, new, mistake):
    assert old in RIGHT
    assert submitted(RIGHT.replace(old, new), runner).result(name).diagnosis == mistake


@pytest.mark.parametrize(
    ("name", "old", "new", "yours", "correct"),
    [
        ("capture_program", 'f"v{len(program)}"', '"v7"', "v7 = neg(x)\nreturn v7", "v0 = neg(x)\nreturn v0"),
        ("liveness", " - set(outputs)", "", "after v0, free v0", "after v0, free nothing"),
    ],
)
def test_a_wrong_program_is_listed_beside_the_right_one(runner, name, old, new, yours, correct):
    result = submitted(RIGHT.replace(old, new), runner).result(name)
    lines = [line.strip() for line in result.message.split("result:\n")[1].split("\nNote:")[0].splitlines()]
    assert lines == f"yours   {yours}\ncorrect {correct}".splitlines()
    assert f">{yours}<" in cards.card(result) and f">{correct}<" in cards.card(result)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("remove_dead_code", "return kept[::-1]", "return reversed(kept)"),
        ("liveness", "return frees", "return [iter(names) for names in frees]"),
    ],
)
def test_an_iterator_fails_since_the_lesson_reads_the_result_twice(runner, name, old, new):
    result = submitted(CATALOG[name].solution.replace(old, new), runner).result(name)
    assert not result and "it should return a list" in result.message


def test_a_slip_in_an_rnn_is_not_blamed_on_the_kind_of_numbers(runner):
    result = submitted(RIGHT.replace("[::-1]:", "[:0:-1]:"), runner).result("rnn_backward")
    assert not result and "only when" not in result.pattern
