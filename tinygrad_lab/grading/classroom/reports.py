"""Each student's feedback and the class report, as text and as pages."""

import itertools
from collections import Counter
from html import escape
from pathlib import Path
from urllib.parse import quote

from tinygrad_lab.grading.check import cards
from tinygrad_lab.grading.check.evidence import MARKS
from tinygrad_lab.grading.classroom import sandbox
from tinygrad_lab.grading.classroom.ledger import Ledger, Problem
from tinygrad_lab.grading.classroom.scores import TOTAL
from tinygrad_lab.grading.classroom.similarity import CAVEAT, Flag
from tinygrad_lab.grading.classroom.summary import Common, Row, Summary, count, remarks, some
from tinygrad_lab.grading.files import as_disks_compare, write_text

_STYLE = Path(__file__).with_name("report.css").read_text("utf-8")
_STATUSES = ("passed", "failed", "todo")
_MOST_OPEN = 8  # a longer list starts folded
_TONES = {"passed": "full marks", "part": "a part", "failed": "no marks", "todo": "no answer"}
_LEGEND = (
    "<p>" + "".join(f'<span class="tlg-pill tlg-{t}">{words}</span>' for t, words in _TONES.items()) + "</p>"
)


def write(ledger: Ledger, rows: list[Row], summary: Summary) -> None:
    folder = ledger.out / "feedback"
    for row in rows:
        paths = [folder / f"{row.student.stem}.{suffix}" for suffix in ("txt", "html")]
        if row.student.stale or not all(path.exists() for path in paths):
            for path, text in zip(paths, _feedback(row, ledger)):
                _update(path, text)
    in_use = {as_disks_compare(row.student.stem) for row in rows}
    for stem, suffix in itertools.product(ledger.obsolete, ("txt", "html")):
        if as_disks_compare(stem) not in in_use:
            (folder / f"{Path(stem).name}.{suffix}").unlink(missing_ok=True)
    tallies = {name: Counter(row.scores[name].status for row in rows) for name in ledger.columns}
    _update(ledger.out / "report.txt", _report_text(ledger, rows, summary, tallies))
    _update(ledger.out / "report.html", _report_html(ledger, rows, summary, tallies))


def _update(path: Path, text: str) -> None:
    if not path.is_file() or path.read_bytes() != text.encode(errors="replace"):
        write_text(path, text)


def _page(title: str, body: str) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title>{cards.STYLE}<style>{_STYLE}</style>"
        f"<body><h1>{escape(title)}</h1>{body}</body></html>\n"
    )


def _feedback(row: Row, ledger: Ledger) -> tuple[str, str]:
    title = f"{row.name}: {row.marks[TOTAL]:g} of {ledger.full:g}"
    notes = [
        text for kind, text in remarks(row) if kind != "time unknown"
    ]  # that is the instructor's to mend
    if parts := [n for n, score in row.scores.items() if score.status == "failed" and score.points]:
        listed = ", ".join(f"{n} {row.scores[n].points:g} of {ledger.columns[n].points:g}" for n in parts)
        notes.append(f"Partial credit, for the cases that pass: {listed}.")
    if missing := [name for name, score in row.scores.items() if score.status == "todo"]:
        notes.append(f"No answer found for: {', '.join(missing)}.")
    texts, shown = [], []
    for status, name in itertools.product(("failed", "passed"), row.scores):
        if row.scores[name].status == status:
            result = row.results.get(name, {})
            texts.append(result.get("text") or f"{MARKS[status]} {name}: {status} in an earlier run.")
            shown.append(result.get("html") or cards.box(status, f"<p>{cards.prose(texts[-1])}</p>"))
    notices = "".join(cards.box("notice", f"<p>{escape(note)}</p>") for note in notes)
    return "\n\n".join([title, *notes, *texts]) + "\n", _page(title, notices + "".join(shown))


def places(mistake: Common, most: int = 4) -> str:
    return some([f"{name} ({n})" for name, n in mistake.exercises], most)


def _report_text(ledger: Ledger, rows: list[Row], summary: Summary, tallies: dict[str, Counter[str]]) -> str:
    sections = {
        "Marks that changed": [f"{when}  {who}: {what}" for when, who, what in reversed(ledger.history)],
        "To look at": list(map(str, summary.problems)),
        "Flags": [CAVEAT] * bool(summary.flags) + list(map(str, summary.flags)),
        "Commonest mistakes (students)": [
            f"{m.students:4}  {m.name or 'unnamed'}: {places(m, 99)}\n        {m.why}"
            for m in summary.mistakes
        ],
        "Exercises (passed, failed, no answer)": [
            f"{t['passed']:4}  {t['failed']:4}  {t['todo']:4}  {name}" for name, t in tallies.items()
        ],
        f"Students (of {ledger.full:g})": [
            f"{row.marks[TOTAL]:6g}  {row.name}  feedback/{row.student.stem}.txt" for row in rows
        ],
    }
    lines = [summary.headline, *summary.terms, summary.protection]
    for title, items in sections.items():
        lines += ["", title, *(f"  {item}" for item in items or ["none"])]
    return "\n".join(lines) + "\n"


def _anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def _section(title: str, body: str) -> str:
    return f'<h2 id="{_anchor(title)}">{title}</h2>{cards.box("plain", body)}'


def _line(kind: str, *cells: str) -> str:
    return f'<div class="line {kind}">{"".join(f"<div>{cell}</div>" for cell in cells)}</div>'


def _fold(title: str, lines: list[str], is_open: bool) -> str:
    head = f'<summary>{escape(title)} <span class="tlg-dim">{len(lines)}</span></summary>'
    return f'<details class="group"{" open" * is_open}>{head}{"".join(lines)}</details>'


def _link(ledger: Ledger, name: str) -> str:
    if name not in ledger.students:
        return escape(name)
    student = ledger.students[name]
    full_name = f' <span class="tlg-dim name">{escape(student.name)}</span>' * bool(student.name)
    return f'<a href="feedback/{quote(student.stem)}.html">{escape(name)}</a>{full_name}'


def _about(ledger: Ledger, student: str, text: str) -> str:
    text = escape(text).replace("-&gt;", "→")
    return _line("about", _link(ledger, student), text) if student else _line("", text)


def _history(ledger: Ledger) -> str:
    runs = itertools.groupby(reversed(ledger.history), key=lambda change: change[0])
    listed = [(when, [_about(ledger, who, what) for _, who, what in run][::-1]) for when, run in runs]
    return "".join(_fold(when, lines, i == 0 and len(lines) <= 40) for i, (when, lines) in enumerate(listed))


def _problems(ledger: Ledger, problems: list[Problem]) -> str:
    kinds = itertools.groupby(problems, key=lambda problem: problem.kind)
    listed = {kind: [_about(ledger, p.student, p.text) for p in group] for kind, group in kinds}
    return "".join(
        _fold(kind.capitalize(), lines, len(lines) <= _MOST_OPEN) for kind, lines in listed.items()
    )


def _flags(ledger: Ledger, flags: list[Flag]) -> str:
    lines = []
    for flag in flags:
        chip = f'<b class="tlg-chip flag">{flag.kind}</b>'
        students = ", ".join(_link(ledger, name) for name in flag.students)
        lines.append(_line("mistake", chip, f"{students}<br>{escape(flag.text)}"))
    return f'<p class="tlg-dim">{CAVEAT}</p>' * bool(flags) + "".join(lines)


def _mistakes(mistakes: list[Common]) -> str:
    lines = []
    for m in mistakes:
        chip = f'<b class="tlg-chip">{escape(m.name.replace("_", " "))}</b> ' * bool(m.name)
        about = f'{chip}{cards.prose(m.why)}<br><span class="tlg-dim">{escape(places(m))}</span>'
        lines.append(_line("mistake", count(m.students, "student"), about))
    rest = lines[_MOST_OPEN:]
    return "".join(lines[:_MOST_OPEN]) + (_fold("Less common", rest, False) if rest else "")


def _exercise(name: str, tally: Counter[str]) -> str:
    bar = "".join(f'<span class="tlg-{s}" style="flex:{tally[s]}"></span>' for s in _STATUSES if tally[s])
    cells = [f"<code>{escape(name)}</code>", f'<div class="tlg-bar">{bar}</div>']
    return _line("exercise", *cells, *(str(tally[s]) for s in _STATUSES))


def _student(ledger: Ledger, row: Row) -> str:
    """Each exercise's mark. Where there are many, a strip stands for them until it is opened."""
    tones = {
        name: "passed" if row.marks[name] >= column.points > 0 else "part" if row.marks[name] else status
        for name, column in ledger.columns.items()
        for status in [row.scores[name].status]
    }
    marks = " ".join(
        f'<span class="tlg-pill tlg-{tone}">{escape(name)} <b>{row.marks[name]:g}</b></span>'
        for name, tone in tones.items()
    )
    if len(tones) > _MOST_OPEN:
        strip = "".join(f'<span class="tlg-{tone}"></span>' for tone in tones.values())
        summary = f'<summary aria-label="Each mark"><span class="tlg-bar">{strip}</span></summary>'
        marks = f'<details class="strip">{summary}{marks}</details>'
    return _line("student", _link(ledger, row.name), f"<b>{row.marks[TOTAL]:g}</b>", marks)


def _report_html(ledger: Ledger, rows: list[Row], summary: Summary, tallies: dict[str, Counter[str]]) -> str:
    tone = "passed" if summary.protection == sandbox.PROTECTED else "notice"
    sections = {
        "Marks that changed": _history(ledger),
        "Things to look at": _problems(ledger, summary.problems),
        "Flags": _flags(ledger, summary.flags),
        "Commonest mistakes": _mistakes(summary.mistakes),
        "Exercises": _line("exercise head", "Exercise", "", "Pass", "Fail", "None")
        + "".join(_exercise(name, tally) for name, tally in tallies.items()),
        "Students": _LEGEND
        + _line("student head", "Student", f"Of {ledger.full:g}", "Marks")
        + "".join(_student(ledger, row) for row in rows),
    }
    sections = {title: body for title, body in sections.items() if body}
    head = "".join(f"<p>{escape(line)}</p>" for line in (summary.headline, *summary.terms))
    head += "<nav>" + "".join(f'<a href="#{_anchor(title)}">{title}</a>' for title in sections) + "</nav>"
    head += cards.box(tone, f"<p>{escape(summary.protection)}</p>") if summary.protection else ""
    return _page("Class report", head + "".join(_section(*section) for section in sections.items()))
