"""Flag work that is too like the reference solutions, or a classmate's. See docs/flags.md.

Two answers that match are evidence of copying: -log(the chance that they match anyway). That chance
falls with their length, and is never less than the share of the class that wrote the same.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tinygrad_lab.grading.check.catalog import Catalog, Exercise
from tinygrad_lab.grading.check.submission import Submission
from tinygrad_lab.grading.classroom._prints import Print, print_of

Prints = dict[str, Print]  # by exercise
Tables = dict[str, np.ndarray]  # by exercise, a number for each comparison; NaN where there is none to make

SHORT = 10  # an answer of fewer chosen tokens says nothing
TOKENS = 12  # so many more matching tokens make a chance match e times rarer
ODD = 4  # the added evidence when both answers are wrong in a way that the course does not know
MARGIN = 4  # the evidence that a flag needs, beyond the log of the number of comparisons
COPIED = (0.03, 0.1, 0.25, 0.5, 0.9)  # the shares of the answers that someone may have copied
STRANGERS = 5  # imagined classmates who match nobody, since a small class says little of what is usual
TWINS = 0.9  # submissions that share this much are one voice in what is usual
MAX_PASTED = 10  # flags; any further students share one
CAVEAT = "Flags change no mark. Names and comments may differ, and a likeness can be innocent: read the code."


@dataclass(frozen=True)
class Flag:
    """Something for a person to look at. `kind` is "pasted" or "shared"."""

    kind: str
    students: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return f"{self.kind}: {', '.join(self.students)}: {self.text}"


class Reference(NamedTuple):
    """All that `flags` needs of an exercise, so a grading folder can keep it without the solution."""

    chapter: int
    solution: Print


def reference(exercise: Exercise) -> Reference:
    return Reference(exercise.chapter, print_of(exercise.solution, exercise))


def prints_of(
    submission: Submission, catalog: Catalog, names: Iterable[str], unexplained: Collection[str] = ()
) -> Prints:
    """Plain JSON for `flags`. `unexplained` names the answers that failed with no diagnosis. Runs nothing."""
    prints, counted = {}, set[int]()
    for name in names:
        exercise, found = catalog[name], []
        for _, answer in submission.answers(exercise):
            # A helper counts for the first answer that calls it, and another exercise's answer for its own.
            own = [s for s in answer.statements if id(s) not in counted and not s.binds & catalog.keys()]
            own = [s for s in answer.statements if s is answer.definition or s in own]
            counted |= set(map(id, own))
            found.append(print_of("\n".join(s.source for s in own if s.node), exercise))
        if found:
            solution = print_of(exercise.solution, exercise)["lines"] if len(found) > 1 else {}
            prints[name] = max(found, key=lambda p: len(p["lines"].keys() & solution.keys()))
            prints[name]["odd"] = name in unexplained
    return prints


def flags(prints_by_student: Mapping[str, Prints], references: Mapping[str, Reference]) -> list[Flag]:
    """The class's flags: pasted solutions first, then groups who share work, each strongest first."""
    students = sorted(prints_by_student)
    blank: Print = {"lines": {}, "words": {}}
    answers = {
        name: [prints_by_student[student].get(name, blank) for student in students]
        for name in references
        if any(name in prints for prints in prints_by_student.values())
    }
    if not answers:
        return []
    with_solution, between = {}, {}
    for name, row in answers.items():
        evidence = _evidence([references[name].solution, *row])
        with_solution[name], between[name] = evidence[0, 1:], evidence[1:, 1:]

    pasting = _pasting(with_solution, references, len(students))
    pasted = pasting > MARGIN
    twins = _twins(between) & ~pasted & ~pasted[:, None] | np.eye(len(students), dtype=bool)
    both_odd = {}
    for name, evidence in between.items():
        _discount(evidence, twins)
        explained = pasted & (with_solution[name] > 0)
        evidence[explained], evidence[:, explained] = np.nan, np.nan
        odd = _odd(answers[name])
        both_odd[name] = np.where(odd & odd[:, None], evidence, np.nan)
    sharing = np.maximum(_strength(between, references), _support(both_odd.values()))
    sharing -= math.log(max(math.comb(len(students), 2), 1))
    return _pasted_flags(students, pasting, with_solution) + _shared_flags(
        students, sharing, between, both_odd
    )


def _odd(answers: Sequence[Print]) -> np.ndarray:
    return np.array([answer.get("odd", False) for answer in answers])


def _overlap(weights: Sequence[dict[str, int]]) -> np.ndarray:
    """For each two of these, the total weight of the keys that both have."""
    repeated = [key for key, count in Counter(key for row in weights for key in row).items() if count > 1]
    table = np.array([[row.get(key, 0) for key in repeated] for row in weights], np.float32)
    return table @ np.sign(table).T


def _evidence(answers: Sequence[Print]) -> np.ndarray:
    """For each two answers to one exercise: 0 if they differ, and NaN if either is too short to tell."""
    size = np.array([sum(answer["lines"].values()) for answer in answers], np.float32)
    shared = _overlap([answer["lines"] for answer in answers])
    alike = shared - (size - shared) - (size[:, None] - shared)
    odd = _odd(answers)
    same_mistake = odd & odd[:, None] & (alike == shared)
    evidence = (alike + _overlap([answer["words"] for answer in answers])) / TOKENS
    evidence[same_mistake] += ODD
    evidence[alike < SHORT] = 0
    evidence[size < SHORT], evidence[:, size < SHORT] = np.nan, np.nan
    np.fill_diagonal(evidence, np.nan)
    return evidence


def _twins(between: Tables) -> np.ndarray:
    """Which submissions match in nearly every answer that can tell."""
    matched = sum(evidence > 0 for evidence in between.values())
    compared = sum(evidence >= 0 for evidence in between.values())
    return np.asarray(matched >= TWINS * np.maximum(compared, 1))


def _discount(evidence: np.ndarray, twins: np.ndarray) -> None:
    """Limit each match by how many others wrote the same. A ring cannot make its own answer usual."""
    voices = ~twins / twins.sum(axis=1)  # row i: what each classmate counts for, as i sees the class
    alike = (voices * (evidence > 0)).sum(axis=1)[:, None] - voices  # but for the pair's other student
    answered = (voices * (evidence >= 0)).sum(axis=1)[:, None]
    rarity = _rarity(alike, answered)
    np.minimum(evidence, np.minimum(rarity, rarity.T), out=evidence)


def _rarity(alike: Any, answered: Any) -> np.ndarray:
    """The most that a match can say, when `alike` of `answered` other students wrote the same."""
    alike = alike + np.minimum(alike, 1)  # a low count may be luck, and over many answers that adds up
    return -np.log(np.maximum(alike / (answered + STRANGERS), 1e-30))


def _support(tables: Iterable[np.ndarray]) -> np.ndarray:
    """The log of how much likelier these matches and differences are with copying than without."""
    totals: list[np.ndarray] = [np.zeros(())] * len(COPIED)
    for evidence in tables:
        ratio = np.where(evidence > 0, np.exp(np.minimum(evidence, 50)), 0)
        compared = evidence >= 0
        totals = [total + compared * np.log(1 - c + c * ratio) for total, c in zip(totals, COPIED)]
    return np.max(totals, axis=0)


def _strength(tables: Tables, references: Mapping[str, Reference]) -> np.ndarray:
    """Copying may be spread over the whole, or fill one chapter. Each further chapter is a further chance."""
    chapters = {references[name].chapter for name in tables}
    each = [_support(tables[name] for name in tables if references[name].chapter == c) for c in chapters]
    return np.maximum(_support(tables.values()), np.max(each, axis=0) - math.log(len(chapters)))


def _pasting(with_solution: Tables, references: Mapping[str, Reference], students: int) -> np.ndarray:
    """The students whom a first look clears show which solutions are simply the natural thing to write."""
    cleared = _strength(with_solution, references) - math.log(students) <= MARGIN
    limited = {
        name: np.minimum(evidence, _rarity(np.sum(evidence[cleared] > 0), np.sum(evidence[cleared] >= 0)))
        for name, evidence in with_solution.items()
    }
    return _strength(limited, references) - math.log(students)


def _pasted_flags(students: list[str], strength: np.ndarray, evidence: Tables) -> list[Flag]:
    groups: dict[tuple[str, ...], list[int]] = {}
    for i in np.argsort(-strength, kind="stable")[: np.sum(strength > MARGIN)]:
        groups.setdefault(tuple(name for name in evidence if evidence[name][i] > 0), []).append(i)
    members = list(groups.values())
    if len(members) > MAX_PASTED:
        members[MAX_PASTED - 1 :] = [[i for group in members[MAX_PASTED - 1 :] for i in group]]
    found = []
    for group in members:
        rows = np.array([table[group] for table in evidence.values()])
        text = f"{_counted(rows)} the reference solutions: {_named(evidence, rows)}."
        found.append(Flag("pasted", tuple(sorted(students[i] for i in group)), text))
    return found


def _shared_flags(students: list[str], strength: np.ndarray, evidence: Tables, odd: Tables) -> list[Flag]:
    from scipy.sparse.csgraph import connected_components  # slow to import, and an autograder lacks it

    linked = np.triu(strength > MARGIN, 1)
    _, labels = connected_components(linked, directed=False)
    groups = [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]
    found = []
    for group in sorted(groups, key=lambda group: -strength[np.ix_(group, group)].max()):
        pairs = np.nonzero(linked & np.isin(np.arange(len(students)), group))
        rows = np.array([table[pairs] for table in evidence.values()])
        whose = "each other" if len(group) == 2 else "those of another student here"
        text = f"{_counted(rows)} {whose}, far more than the class's do: {_named(evidence, rows)}."
        if wrong := _named(odd, np.array([table[pairs] for table in odd.values()])):
            text += f" Alike and also wrong, by no known mistake: {wrong}."
        found.append(Flag("shared", tuple(students[i] for i in group), text))
    return found


def _counted(rows: np.ndarray) -> str:
    """`rows` has a row for each exercise, and a column for each comparison that the flag is about."""
    counts = (rows > 0).sum(axis=0)
    span = f"{counts.min()}" if counts.min() == counts.max() else f"{counts.min()} to {counts.max()}"
    compared = (rows >= 0).any(axis=1).sum()
    verb = "matches" if span == "1" else "match"
    return f"Of {compared} answer{'s' * int(compared > 1)} long enough to tell, {span} closely {verb}"


def _named(names: Iterable[str], rows: np.ndarray) -> str:
    return ", ".join(name for name, row in zip(names, rows) if (row > 0).any())
