"""Feedback as HTML, for notebooks and for the reports that `grade` writes. All text is escaped here."""

import re
import sys
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_lab.grading.check._child.calls import Outcome, Stop
from tinygrad_lab.grading.check._pattern import raised
from tinygrad_lab.grading.check.evidence import MARKS, Evidence, as_text, number

STYLE = f"<style>{Path(__file__).with_name('feedback.css').read_text('utf-8')}</style>"
_MAX_DRAWN = 96
Result = Any  # those of result.py, which display themselves with this file
Progress = Any


def display(text: str, html: str) -> None:
    bundle = {"text/plain": text, "text/html": html}
    sys.modules["IPython"].display.display(bundle, raw=True)


def prose(text: str) -> str:
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text)).replace("\n", "<br>")


def box(tone: str, body: str) -> str:
    # The two last classes keep MathJax away from a `$` in the learner's text.
    return f'<div class="tlg tlg-{tone} tex2jax_ignore mathjax_ignore">{body}</div>'


def notice(text: str, tone: str) -> str:
    return STYLE + box(tone, f"<p>{prose(text)}</p>")


def _grid(array: np.ndarray, wrong: Any = None, first: Any = None) -> str:
    """An array as cells; the axes before the last two become separate blocks."""
    if not 0 < array.size <= _MAX_DRAWN:
        return f'<div class="tlg-code">{escape(as_text(array))}</div>'
    cells = []
    for index in np.ndindex(array.shape):
        kind = "tlg-first" if index == first else "tlg-wrong" if wrong is not None and wrong[index] else ""
        cells.append(f'<td class="{kind}">{number(array[index], 5).replace("-", "−")}</td>')
    width, height = (1, 1, *array.shape)[-1], (1, 1, *array.shape)[-2]
    rows = ["<tr>" + "".join(cells[i : i + width]) + "</tr>" for i in range(0, len(cells), width)]
    blocks = ["<table>" + "".join(rows[i : i + height]) + "</table>" for i in range(0, len(rows), height)]
    return f'<div class="tlg-grid">{"".join(blocks)}</div>'


def _item(label: str, value: Any, wrong: Any = None, first: Any = None, bad_shape: bool = False) -> str:
    shape = ""
    if isinstance(value, np.ndarray):
        body = _grid(value, wrong, first)
        kind = " float32" if value.dtype == np.float32 else ""
        if value.ndim or bad_shape:
            shape = f' <span class="{"tlg-bad" if bad_shape else "tlg-dim"}">{value.shape}{kind}</span>'
    else:
        body = f'<div class="tlg-code">{escape(as_text(value))}</div>'
    return f'<div class="tlg-item"><div class="tlg-label">{escape(label)}{shape}</div>{body}</div>'


def _evidence(evidence: Evidence) -> str:
    inputs = "".join(_item(name, value) for name, value in evidence.inputs.items())
    first_label, first = evidence.first_wrong() if evidence.wrong else ("", None)
    pairs = []
    for label, got, want in evidence.results():
        mask, cell = evidence.wrong.get(label), first if label == first_label else None
        yours = "" if got is None else _item(f"your {label}", got, mask, cell, bad_shape=mask is None)
        pairs.append(f'<div class="tlg-row">{yours}{_item(f"correct {label}", want)}</div>')
    sections = "".join(
        f'<div><div class="tlg-heading">{title}</div><div class="tlg-row">{body}</div></div>'
        for title, body in (("Smallest failing input", inputs), ("Result", "".join(pairs)))
        if body
    )
    return f'<div class="tlg-evidence">{sections}</div>'


def _sentence(outcome: Outcome) -> str:
    return raised(outcome).rstrip(".") + "."


def _pattern(result: Result) -> str:
    """An exception is set apart from the words around it, as in a traceback."""
    outcome = result._evidence.outcome if result._evidence else None
    before, block, after = result._more, "", ""
    if outcome and outcome.error not in ("", "Unusable") and (sentence := _sentence(outcome)) in before:
        before, _, after = before.partition(sentence)
        error = f"<b>{escape(outcome.error)}</b>" + f": {escape(outcome.text.strip())}" * bool(outcome.text)
        where = f'<div class="tlg-dim">{escape(outcome.where)}</div>'
        block = f'<div class="tlg-code tlg-raised">{error}{where}</div>'
    first, last = (f"<p>{prose(text.strip())}</p>" if text.strip() else "" for text in (before, after))
    return first + block + last


def card(result: Result, *more_notes: str) -> str:
    summary = result.summary
    if result.status == "todo" and summary == "Not started.":
        summary += " Replace `raise NotImplementedError` with your answer."
    name = f'<b class="tlg-name">{escape(result._mark)}</b>'
    body = f"<p>{name} {prose(summary)}</p>{_pattern(result)}"
    if result._why:
        chip = (
            f'<b class="tlg-chip">{escape(result.diagnosis.replace("_", " "))}</b> '
            if result.diagnosis
            else ""
        )
        body += f"<p>{chip}{prose(result._why)}</p>"
    if result._evidence:
        body += _evidence(result._evidence)
    body += "".join(f'<p class="tlg-note">{prose(note)}</p>' for note in (*result._all_notes, *more_notes))
    return box(result.status, body)


def feedback(result: Result) -> str:
    """In a notebook, where hints and the player are at hand."""
    offer = [f'Stuck? Run `grading.hint("{result.exercise}")`.'] if result.status == "failed" else []
    return STYLE + card(result, *offer) + _players(result)


def _players(result: Result) -> str:
    if result._replay is None or result._evidence is None:
        return ""
    from tinygrad_lab import viz
    from tinygrad_lab.grading.check import _player

    exercise, answer = result._replay
    try:
        views = _player.views(exercise, answer, result._evidence)
    except (Exception, Stop) as error:  # the verdict above stands, whatever an answer does when probed
        return box("plain", f"<p>The player cannot show this rule: {escape(str(error))}</p>")
    if not views:
        return ""
    both = viz.compare(views, graphs=not exercise._spec.forward)  # one rule needs only its close-up
    return f'<div class="tlg-player">{both._repr_html_()}</div>'


def _pill(result: Result) -> str:
    unsaved = ' <b class="tlg-unsaved">not saved</b>' * result._unsaved
    name = f"{MARKS[result.status]} {escape(result.exercise)}{unsaved}"
    return f'<span class="tlg-pill tlg-{result.status}" title="{escape(result.summary)}">{name}</span>'


def progress(state: Progress) -> str:
    count, _, rest = state._summary().partition(". ")
    head = f"<p><b>{escape(count.rstrip('.'))}.</b> {escape(rest)}</p>"
    bar = "".join(
        f'<span class="tlg-{"unsaved" if r._unsaved else r.status}"></span>' for r in state.values()
    )
    rows = "".join(
        f'<div class="tlg-chapter"><div>{escape(title)}</div><div>{"".join(map(_pill, results))}</div></div>'
        for title, results in state._chapters.items()
    )
    notes = "".join(f'<p class="tlg-note">{prose(note)}</p>' for note in state._notes)
    return STYLE + box("plain", f'{head}<div class="tlg-bar">{bar}</div>{rows}{notes}')
