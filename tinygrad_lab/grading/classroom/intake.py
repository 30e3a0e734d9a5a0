"""Give each file of a download its student and its attempt, so that one person is one row all term."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tinygrad_lab.grading.check.submission import Cells
from tinygrad_lab.grading.classroom import commits, deadlines, platforms
from tinygrad_lab.grading.classroom.inbox import Handin
from tinygrad_lab.grading.classroom.ledger import Ledger, Problem, Student
from tinygrad_lab.grading.classroom.platforms import Origin, Sender
from tinygrad_lab.grading.classroom.roster import Roster, exact
from tinygrad_lab.grading.classroom.sheet import plain
from tinygrad_lab.grading.errors import GradingError

_NUMBERED = ("moodle", "canvas", "brightspace")  # these give a name, and a number that tells namesakes apart


@dataclass
class Attempt:
    sender: str
    time: str
    tagged_late: bool | None
    files: dict[str, Cells] = field(default_factory=dict)


@dataclass
class Received:
    """All that one run has from one student."""

    attempts: list[Attempt] = field(default_factory=list)
    notes: list[list[str]] = field(default_factory=list)


def _is_another(sender: Sender, student: Student, exercises: Collection[str]) -> bool:
    """Did the student hand in these exercises under another number of the same platform?"""
    entries = [entry for name, entry in student.entries.items() if name in exercises]
    keys = {a.sender for e in entries for a in e.answers if a.sender.startswith(f"{sender.platform}:")}
    return sender.platform in _NUMBERED and bool(keys) and sender.key not in keys


def _identify(
    senders: Iterable[Sender], people: Roster, ledger: Ledger, exercises: Collection[str]
) -> dict[Sender, tuple[list[str], str]]:
    """For each sender, whom they may be, and how sure that is: "sure", "likely" or "unsure"."""
    found = {sender: people.find(sender) for sender in senders}
    claims = Counter(
        (platform, name)
        for platform, _, name in {(s.platform, s.key, n[0]) for s, (n, _) in found.items() if len(n) == 1}
    )
    verdicts = {}
    for sender, (names, whole) in found.items():
        unsure = len(names) != 1
        if not unsure and sender.platform and not _is_own_id(sender, people, names[0]):
            rivals = sender.platform != "github" and claims[sender.platform, names[0]] > 1
            unsure = rivals or _is_another(sender, ledger.students[names[0]], exercises)
        verdicts[sender] = names, "unsure" if unsure else "sure" if whole else "likely"
    return verdicts


def _is_own_id(sender: Sender, people: Roster, student: str) -> bool:
    keys = people.students[student]
    return sender.key in keys or (sender.platform != "moodle" and exact(sender.id) in keys)


def enrol(ledger: Ledger, roster: Roster) -> list[Problem]:
    """Give everyone on the roster a row. Rows that they had under other names move into it."""
    others = {name: student for name, student in ledger.students.items() if name not in roster.students}
    for name, keys in roster.students.items():
        student = ledger.students.get(name) or ledger.add(name, None)
        student.sender, student.keys = None, sorted({*student.keys, *keys})
        student.name = roster.full_name(name) or student.name
    rows = {name: student.sender for name, student in others.items() if student.sender}
    cloned = [n for n, sender in rows.items() if not sender.platform and roster.uses("github")]
    again = platforms.origins({name: rows[name].label for name in cloned}, roster.knows, None, cloned)
    rows |= {name: origin.sender for name, origin in again.items()}
    verdicts = _identify(rows.values(), roster, ledger, ledger.columns)
    moves = {name: verdicts[s][0][0] for name, s in rows.items() if verdicts[s][1] != "unsure"}
    same = {n: _same_person(s, roster) for n, s in others.items() if not s.sender}
    moves |= {n: to[0] for n, to in same.items() if len(to) == 1 and list(same.values()).count(to) == 1}
    return _move(ledger, moves)


def _move(ledger: Ledger, moves: dict[str, str]) -> list[Problem]:
    for old, new in moves.items():
        _merge(ledger.remove(old), ledger.students[new])
    return [Problem("renamed", new, f"The marks of {old} are in this row.") for old, new in moves.items()]


def _same_person(student: Student, roster: Roster) -> list[str]:
    """Two rosters mean one person if an id agrees, or if the name does and one of them has no ids."""

    def ids(keys: Iterable[str]) -> set[str]:
        return {key for key in keys if key.startswith("=")}

    if by_id := {name for key in ids(student.keys) for name in roster.having(key)}:
        return sorted(by_id)
    by_name = sorted({name for key in student.keys for name in roster.having(key)})
    return [name for name in by_name if not ids(student.keys) or not ids(roster.students[name])]


def _merge(old: Student, into: Student) -> None:
    for name, entry in old.entries.items():
        kept = into.entries.setdefault(name, entry)
        if kept is not entry:
            kept.answers += entry.answers
            kept.extension = kept.extension or entry.extension
    into.overrides = [o for o in old.overrides if o not in into.overrides] + into.overrides
    into.notes += [note for note in old.notes if note[0] != "unmatched"]
    into.shown += old.shown
    into.keys = sorted({*into.keys, *(key for key in old.keys if ":" in key or not old.sender)})
    into.stale = True


def new_row(ledger: Ledger, sender: Sender, name: str = "") -> str:
    name = name or sender.label
    while name in ledger.students:
        name += " (unmatched)"
    keys = {exact(sender.label), plain(sender.label), sender.key if sender.platform else ""}
    ledger.add(name, sender).keys = sorted(keys - {""})
    return name


def _own_row(
    sender: Sender, senders: dict[Sender, list[Handin]], ledger: Ledger, exercises: Collection[str]
) -> str:
    """The row that an earlier run made for a sender who is on no roster, or ""."""
    rows = {name: student.sender for name, student in ledger.students.items() if student.sender}
    if (name := _row_name(sender, senders[sender])) in rows:
        return name
    for name, earlier in rows.items():
        if earlier.label == sender.label or (sender.platform and sender.key in ledger.students[name].keys):
            return name

    def called(other: Sender) -> set[str]:
        return {(other.name or other.id or other.label).casefold(), other.label.casefold()}

    alike = [name for name, earlier in rows.items() if called(earlier) & called(sender)]
    if len(alike) != 1 or sum(bool(called(other) & called(sender)) for other in senders) > 1:
        return ""
    # Moodle numbers its participants afresh for each assignment. The others never change a number.
    renumbered = rows[alike[0]].platform == sender.platform and sender.platform in ("canvas", "brightspace")
    return "" if renumbered or _is_another(sender, ledger.students[alike[0]], exercises) else alike[0]


def _row_name(sender: Sender, handins: list[Handin]) -> str:
    """A row is named after its submission. Several files or attempts go by what their names share."""
    work = [handin for handin in handins if handin.files] or [h for h in handins if not h.stray]
    return work[0].label if len(work) == 1 else sender.label


def _join_split_rows(student: str, sender: Sender, handins: list[Handin], ledger: Ledger) -> list[Problem]:
    """A folder of format 1 has a row for each of one student's files or attempts."""
    rows = {h.label: ledger.students[h.label].sender for h in handins if h.label in ledger.students}
    split = [name for name, other in rows.items() if name != student and other and other.key == sender.key]
    return _move(ledger, dict.fromkeys(split if sender.platform else [], student))


def _defined(handin: Handin) -> set[str]:
    code = "\n".join(text for cells in handin.files.values() for _, text in cells)
    return set(re.findall(r"^(?:def|class) +(\w+)", code, re.MULTILINE))


def receive(
    handins: list[Handin], source: Path, ledger: Ledger, roster: Roster | None, exercises: Collection[str]
) -> tuple[dict[str, Received], list[Problem]]:
    """What each student sent, and the problems that are nobody's. New senders get a row."""
    enrolled, everyone = ledger.roster(), ledger.roster(everyone=True)
    folders = {h.name: source if h.name == source.name else source / h.name for h in handins}
    cloned = [name for name in folders if everyone.uses("github") or (folders[name] / ".git").is_dir()]
    receipts = {handin.name: handin.receipt for handin in handins}
    answered = {handin.name: _defined(handin).intersection(exercises) for handin in handins}
    labels = {handin.name: handin.label for handin in handins}
    origins = platforms.origins(labels, everyone.knows, receipts, cloned, answered)
    sent: dict[Sender, list[Handin]] = {}
    problems: list[Problem] = []
    for handin in handins:
        sender = origins[handin.name].sender
        if not handin.stray or sender.platform not in ("", "github"):
            sent.setdefault(sender, []).append(handin)
        elif handin.name != "index.html":  # Brightspace's table of contents
            found = enrolled.find(sender)[0]
            problems.append(Problem("unreadable", found[0] if len(found) == 1 else "", handin.problems[0]))
    if not sent:
        raise GradingError(f"{source} holds no submissions: no .py files, notebooks, zips or folders.")

    verdicts = _identify(sent, enrolled, ledger, exercises)
    if roster:  # this run's roster comes before those of earlier runs
        verdicts |= {s: v for s, v in _identify(sent, roster, ledger, exercises).items() if v[0]}
    received: dict[str, Received] = {}
    senders: dict[str, list[Sender]] = {}
    had_rows = bool(ledger.students)
    for sender, (names, verdict) in verdicts.items():
        own = "" if verdict == "sure" else _own_row(sender, sent, ledger, exercises)
        student = own or (
            names[0] if verdict != "unsure" else new_row(ledger, sender, _row_name(sender, sent[sender]))
        )
        problems += _join_split_rows(student, sender, sent[sender], ledger)
        notes, what = received.setdefault(student, Received()).notes, sent[sender][0].name
        if student in names and verdict == "likely":
            notes.append(["check the match", f"Only a part of {what} fits them."])
        elif ledger.students[student].sender and enrolled.students:
            ledger.students[student].could_be = names
            who = f"could be {' or '.join(names)}" if names else "is not on the roster"
            notes.append(["unmatched", f"{what} {who}. It has its own row."])
        elif verdict == "unsure" and not own and had_rows:
            problems.append(Problem("new", student, f"{what} is from nobody who had a row. It has one now."))
        senders.setdefault(student, []).append(sender)
    for student, group in senders.items():
        theirs = [(handin, origins[handin.name]) for sender in group for handin in sent[sender]]
        _gather(received[student], theirs, folders, roster.submitted(student, group[0]) if roster else "")
        # A platform's several files are one submission.
        separate = [h.name for sender in group for h in sent[sender][: 1 if sender.platform else None]]
        if len(separate) > 1:
            text = f"{' and '.join(separate)} were graded together; each exercise's best answer counts."
            received[student].notes.append(["duplicate", text])
    for kind, name, text in problems:  # a student who sent only a PDF should read why they have no marks
        if name and name not in received and [kind, text] not in ledger.students[name].notes:
            ledger.students[name].notes.append([kind, text])
            ledger.students[name].stale = True
    return received, problems


def _gather(
    received: Received, sent: list[tuple[Handin, Origin]], folders: dict[str, Path], listed_time: str
) -> None:
    """Sort one student's files into attempts, under the names that the student gave them."""
    attempts: dict[tuple[str, bool | None], Attempt] = {}
    for handin, origin in sorted(sent, key=lambda pair: -pair[1].upload):
        time = origin.time or listed_time or commits.last_time(folders[handin.name])
        if (time, origin.late) not in attempts:
            attempts[time, origin.late] = Attempt(origin.sender.key, _iso(time), origin.late)
        files = attempts[time, origin.late].files
        names = [platforms.as_written(origin.file) if origin.late is not None else origin.file, origin.file]
        options = [_renamed(handin, top) for top in names]
        files |= next((option for option in options if not option.keys() & files.keys()), handin.files)
    has_code = any(attempt.files for attempt in attempts.values())
    # A receipt or a PDF beside the code is no fault.
    faulty = [h for h, origin in sent if not (h.empty and has_code and origin.sender.platform)]
    received.notes += [["unreadable", text] for handin in faulty for text in handin.problems]
    received.attempts = sorted(
        (a for a in attempts.values() if a.files or not has_code), key=lambda a: a.time
    )
    for earlier, later in zip(received.attempts, received.attempts[1:]):
        _carry_modules(earlier, later)
    if len(received.attempts) > 1:
        text = f"{len(received.attempts)} attempts were graded; each exercise's best answer counts."
        received.notes.append(["attempts", text])


def _renamed(handin: Handin, top: str) -> dict[str, Cells]:
    """Its files, with `top` for the name that the platform gave it."""
    names = {name: (top + name.removeprefix(handin.name)).lstrip("/") for name in handin.files}
    return {
        names[name]: [(names[name] + place.removeprefix(name), text) for place, text in cells]
        for name, cells in handin.files.items()
    }


def _iso(time: str) -> str:
    """A time in a language or form that cannot be read is not known."""
    try:
        return time and deadlines.moment(time)
    except GradingError:
        return ""


def _carry_modules(earlier: Attempt, later: Attempt) -> None:
    """A student who hands in one corrected file again still imports the others."""
    code = "\n".join(text for cells in later.files.values() for _, text in cells)
    lacking = set(re.findall(r"^\s*(?:from|import)\s+(\w+)", code, re.MULTILINE))
    lacking -= {PurePosixPath(name).stem for name in later.files}
    later.files |= {
        name: cells for name, cells in earlier.files.items() if name.split("/")[-1][:-3] in lacking
    }
