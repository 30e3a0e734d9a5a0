"""One run of `grade`: open the ledger, mark what is new, and write the marks, feedback and reports."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from tinygrad_lab._writing import write_whole
from tinygrad_lab.grading.check.catalog import Catalog, load, select
from tinygrad_lab.grading.classroom import (
    adjustments,
    gradebook,
    grades,
    inbox,
    intake,
    ledger,
    legacy,
    marking,
    reports,
    roster,
    scores,
    similarity,
    summary,
    workers,
)
from tinygrad_lab.grading.classroom.deadlines import Terms
from tinygrad_lab.grading.classroom.intake import Attempt
from tinygrad_lab.grading.classroom.ledger import Answer, Column, Ledger, Problem
from tinygrad_lab.grading.classroom.marking import Assignment, digest
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import read_versioned, write_text


@dataclass(frozen=True)
class Request:
    """The command's options. `terms` has those fields of `Terms` that were given."""

    source: Path | None
    out: Path
    only: Sequence[str] = ()
    roster: Path | None = None
    id_column: str | None = None
    gradebook: str | None = None
    out_of: float | None = None
    terms: dict[str, Any] = field(default_factory=dict)
    extensions: Path | None = None
    overrides: Path | None = None
    forget: Sequence[str] = ()
    secret: str | None = None
    extra: tuple[Path, ...] = ()
    sandbox: bool | None = None
    jobs: int | None = None
    scheduler: str | None = None

    def check(self) -> None:
        if self.out.is_file() or (self.source and self.out.resolve() == self.source.resolve()):
            what = "a file" if self.out.is_file() else "the input"
            raise GradingError(f"--out needs a folder of its own, and {self.out} is {what}.")
        if self.secret == "":
            raise GradingError("--secret is empty. Give some text, or leave it out to have one made.")
        for option, column in (("--id-column", self.id_column), ("--gradebook", self.gradebook)):
            if column is not None and not self.roster:
                raise GradingError(f"{option} names a column of the roster, so it needs --roster.")
        if self.out_of is not None and (self.gradebook is None or not 0 < self.out_of < 1e6):
            raise GradingError(
                "--out-of scales the marks for --gradebook. Give that too, and a number above 0."
            )

    @property
    def own_paths(self) -> tuple[Path, ...]:
        paths = (self.out, self.roster, self.extensions, self.overrides, *self.extra)
        return tuple(path.resolve() for path in paths if path)


def grade(
    request: Request, tell: Callable[[int, int, int], None], waiting: Callable[[], None]
) -> summary.Summary:
    """`tell(done, reused, total)` reports progress, and `waiting()` that another run has the folder."""
    request.check()
    # A bad request must leave no folder behind, and the lock needs one.
    run = None if (request.out / ledger.STATE).parent.exists() else Run(request)
    with ledger.locked(request.out, waiting):
        if run is None or (request.out / ledger.STATE).exists():
            run = Run(request)
        run.mark(tell)
        return run.publish()


def _open(out: Path, catalog: Catalog) -> Ledger:
    path = out / ledger.STATE
    state = read_versioned(path, ledger.FORMAT, ledger.IF_DAMAGED) if path.exists() else {}
    return ledger.restore(out, state) if state.get("format") == 2 else legacy.restore(out, state, catalog)


def _kept_secret(out: Path) -> str:
    path = out / "secret.txt"
    if not path.exists() or not path.read_text("utf-8").strip():
        path.touch(mode=0o600)
        write_text(path, secrets.token_hex(16) + "\n")
    return path.read_text("utf-8").strip()


class Run:
    """Making one reads and checks every input. Nothing is written until `mark`."""

    def __init__(self, request: Request) -> None:
        self.request, self.catalog = request, load(request.extra)
        self.ledger, self.grades = _open(request.out, self.catalog), grades.on_disk(request.out)
        self.is_edited = bool(self.grades) and grades.digest(self.grades) not in self.ledger.written
        self.problems = grades.take_edits(self.ledger) if self.is_edited else []
        self.problems += [Problem("forgotten", name, self.ledger.forget(name)) for name in request.forget]
        self.names = self._add_columns() if request.source else self._marked_columns()
        students = roster.read(request.roster, request.id_column) if request.roster else None
        if students:
            self.problems += [Problem("roster", "", note) for note in students.notes]
            self.problems += intake.enrol(self.ledger, students)
        wanted = request.gradebook
        self.gradebook = gradebook.read(students, wanted) if students and wanted is not None else None
        self.received = self._receive(request.source, students) if request.source else {}
        self._set_terms(students)
        if request.extensions:
            adjustments.extend(self.ledger, request.extensions, self.names)
        if request.overrides:
            self.problems += adjustments.override(self.ledger, request.overrides, self.names)

    def _marked_columns(self) -> list[str]:
        """The exercises of a run that has no submissions."""
        columns, words = self.ledger.columns, [word.lstrip("0") for word in self.request.only]
        names = [n for n, c in columns.items() if not words or n in words or str(c.chapter) in words]
        unknown = set(words) - {*columns, *(str(column.chapter) for column in columns.values())}
        if unknown or not names:
            what = f"No marks for {min(unknown)}" if unknown else "No marks"
            raise GradingError(f"{what} are in {self.request.out}. Name a folder or a zip of submissions.")
        return names

    def _add_columns(self) -> list[str]:
        """The exercises to mark. Those that are new get a column."""
        request, columns, names = self.request, self.ledger.columns, []
        if handed_out := [e._folder for e in self.catalog.values() if not e.solution]:
            raise GradingError(f"{handed_out[0]} is a handout. Grade with the exercise's own folder.")
        before = len(columns)
        for exercise in select(self.catalog, request.only):
            name, own = exercise.name, any(exercise._folder.is_relative_to(root) for root in request.extra)
            old = columns.get(name, Column(0, 0, Terms()))
            if old.own and not own:
                text = f"Your own {name} was graded here before. Without --exercises, its marks stay."
                self.problems.append(Problem("kept", "", text))
                continue
            chapter, solution = similarity.reference(exercise)
            columns[name] = Column(exercise.points, chapter, old.terms, own, old.assignment, solution)
            names.append(name)
        if 0 < before < len(columns) and not request.only:
            text = f"Without --only every exercise is graded, so {len(columns) - before} got a column."
            self.problems.append(Problem("new", "", text))
        assignments = {columns[name].assignment for name in names}
        if len(assignments) > 1 or "" in assignments:  # it is no regrade of a part of one
            for name in names:
                columns[name].assignment = digest(names)
            self.ledger.latest = names
        order = {name: place for place, name in enumerate(self.catalog)}
        if all(name in order for name in columns):
            self.ledger.columns = dict(sorted(columns.items(), key=lambda item: order[item[0]]))
        return names

    def _receive(self, source: Path, students: roster.Roster | None) -> dict[str, intake.Received]:
        people = self.ledger.roster(everyone=True)

        def is_student(name: str) -> bool:
            found, whole = people.match(name)
            return whole and bool(found)

        handins = inbox.read(source, self.catalog, self.request.own_paths, is_student)
        received, problems = intake.receive(handins, source.resolve(), self.ledger, students, self.names)
        self.problems += problems
        return received

    def _set_terms(self, students: roster.Roster | None) -> None:
        """New terms hold for whoever has yet to answer. With no submissions, they hold for all."""
        given = self.request.terms
        for name in self.names:
            self.ledger.columns[name].terms = replace(self.ledger.columns[name].terms, **given)
        for who, student in self.ledger.students.items():
            for name in self.names:
                if who in self.received or (students and who in students.students):
                    self.ledger.entry(student, name)
                entry = student.entries.get(name)
                if given and entry and not (self.request.source and scores.is_answered(entry.answers)):
                    entry.terms = replace(entry.terms, **given)
                    student.stale |= not self.request.source

    def mark(self, tell: Callable[[int, int, int], None]) -> None:
        """Each attempt's record is stored as soon as it exists, so a run that is killed can resume."""
        request = self.request
        if not request.source:
            return
        private = tuple(map(str, (request.source.resolve(), *request.own_paths)))
        version = marking.version_of(self.catalog.values())
        secret = request.secret or _kept_secret(request.out)
        assignment = Assignment(secret, marking.added_files(request.extra), version, request.sandbox, private)
        blanks = {name: self._blank(name, secret, request.source) for name in self.names}
        work: workers.Work = {}
        answers = {
            who: [self._answers(who, attempt, blanks, work) for attempt in received.attempts]
            for who, received in self.received.items()
        }
        left = {key: job for key, job in work.items() if not self.ledger.record(key)}
        total = sum(map(len, answers.values()))
        tell(reused := total - len(left), reused, total)
        marked = (
            workers.on_dask(assignment, left, request.scheduler)
            if request.scheduler
            else workers.here(assignment, left, request.jobs)
        )
        for done, (key, record) in enumerate(marked, reused + 1):
            self.ledger.hold(key, record)
            self.ledger.save_records()
            tell(done, reused, total)
        for who, attempts in answers.items():
            self._enter(who, attempts)

    def _blank(self, name: str, secret: str, source: Path) -> Answer:
        """What all of this run's answers to an exercise have in common."""
        exercise = self.catalog[name]
        version = marking.version_of([exercise, *(self.catalog[used] for used in exercise._spec.uses)])
        basis, place = digest(version, self.request.sandbox), digest(str(source.resolve()))
        return Answer("", 0, exercise.points, "", basis=basis, secret=digest(secret), source=place)

    def _answers(
        self, who: str, attempt: Attempt, blanks: dict[str, Answer], work: workers.Work
    ) -> dict[str, Answer]:
        """An attempt's answers, with no verdicts yet. What no record covers is added to `work`."""
        files, answers = digest(sorted(attempt.files.items())), {}
        for name, blank in blanks.items():
            answer = replace(blank, files=files, sender=attempt.sender, time=attempt.time)
            answer.tagged_late, answers[name] = attempt.tagged_late, answer
            for old in self.ledger.students[who].entries[name].answers:
                if old.files != files:
                    continue
                answer.time = answer.time or old.time  # a worksheet told it, which this run may lack
                # Without --secret, the cases that gave the earlier mark still hold.
                same_cases = old.secret == answer.secret or not self.request.secret
                if old.basis == answer.basis and same_cases and self.ledger.record(old.record):
                    answer.record, answer.secret = old.record, old.secret
        if needed := [name for name, answer in answers.items() if not answer.record]:
            key = digest(who, files, [(name, blanks[name].basis, blanks[name].secret) for name in needed])
            work[key] = who, attempt.files, needed
            for name in needed:
                answers[name].record = key
        return answers

    def _enter(self, who: str, attempts: list[dict[str, Answer]]) -> None:
        student, notes = self.ledger.students[who], self.received[who].notes
        kinds = {kind for kind, _ in notes}
        kept: dict[str, list[str]] = {}
        for name in self.names:
            answers = [attempt[name] for attempt in attempts]
            for answer in answers:
                result = (self.ledger.record(answer.record) or {})["results"][name]
                answer.status, answer.share = result["status"], result["share"]
            entry = student.entries[name]
            if scores.is_answered(answers):
                entry.terms = replace(entry.terms, **self.request.terms)
            if reason := scores.take(entry, answers, kinds):
                kept.setdefault(reason, []).append(name)
        for reason, names in kept.items():
            notes.append(
                ["kept", f"The earlier mark for {summary.some(names)} stays: this submission {reason}."]
            )
        student.notes, student.stale = notes, True

    def publish(self) -> summary.Summary:
        """The run counts from the first `save`. If it dies after that, the next run finishes it."""
        book, out = self.ledger, self.request.out
        if grades.on_disk(out) != self.grades:
            raise GradingError(
                f"{out / grades.NAME} changed during this run. Run it again; the marking is saved."
            )
        if self.is_edited:
            copy = grades.keep_copy(out, self.grades)
            text = f"{grades.NAME} was edited, and is kept as {copy}. Marks changed in it are overrides."
            self.problems.append(Problem("edited", "", text))
        rows = summary.rows_of(book)
        filled = self._gradebook(rows)
        result = summary.of(book, rows, self.problems)
        table = grades.text({row.name: row.marks for row in rows}, list(book.columns))
        book.written += [grades.digest(self.grades), grades.digest(table.encode(errors="replace"))]
        for row in rows:
            row.student.shown.append(row.marks)
            row.student.stale |= bool(summary.changes(row))
        book.save()

        now = datetime.now().strftime("%Y-%m-%d %H:%M")
        book.history += [[now, change.student, change.text] for change in result.changes]
        write_text(out / grades.NAME, table)
        if filled:
            write_whole(out / gradebook.NAME, filled)
        reports.write(book, rows, result)
        for row in rows:
            row.student.shown, row.student.stale = [row.marks], False
        book.written, book.obsolete = book.written[-1:], []
        book.save()
        book.tidy()
        return result

    def _gradebook(self, rows: list[summary.Row]) -> bytes:
        if not self.gradebook:
            if (self.request.out / gradebook.NAME).exists() and any(map(summary.changes, rows)):
                text = (
                    f"{gradebook.NAME} lacks these changes. Add --roster and --gradebook to fill it in again."
                )
                self.problems.append(Problem("gradebook", "", text))
            return b""
        book, keys = self.ledger, self.gradebook.keys
        key = next((key for key in keys if key in book.gradebooks), keys[0])
        book.gradebooks[key] = self._exercises_in(key)
        filled, problems = self.gradebook.filled(book, book.gradebooks[key], self.request.out_of)
        self.problems += problems
        old = grades.on_disk(book.out, gradebook.NAME)
        if old and old != filled and grades.digest(old) not in book.filled:
            copy = grades.keep_copy(book.out, old, gradebook.NAME)
            self.problems.append(
                Problem("edited", "", f"Your version of {gradebook.NAME} is kept as {copy}.")
            )
        book.filled = sorted({*book.filled, grades.digest(filled)})
        return filled

    def _exercises_in(self, key: str) -> list[str]:
        """Regrading a part of an assignment must not shrink its column in the gradebook to that part."""
        request, columns = self.request, self.ledger.columns
        before = [name for name in self.ledger.gradebooks.get(key, []) if name in columns]
        if not request.only:
            return list(columns) if request.source or not before else before
        return before if request.source and {*self.names} <= {*before} else self.names
