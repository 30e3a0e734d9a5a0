"""Results in a terminal."""

from rich.console import Console
from rich.text import Text

from tinygrad_lab.grading.check.evidence import for_console
from tinygrad_lab.grading.check.result import Progress, Result

_COLOURS = {"passed": "green", "failed": "red", "todo": "dim"}


def print_results(results: Progress, in_full: bool) -> None:
    console = Console(highlight=False, markup=False, emoji=False)

    def marked(result: Result) -> Text:
        return Text(for_console(result._mark), "yellow" if result._unsaved else _COLOURS[result.status])

    for result in results.values():
        if in_full:
            console.print(marked(result) + Text(f": {result.message}", "default"), soft_wrap=True)
        elif result.status == "failed" or result.notes:
            mistake = [f"Mistake: {result.diagnosis}."] if result.diagnosis else []
            text = " ".join(filter(None, [result.summary, result._more, *mistake, *result.notes]))
            console.print(marked(result) + Text(f": {text}", "default"), soft_wrap=True)
    if not in_full:
        for title, chapter in results._chapters.items():
            line = Text(f"{title}\n ", "bold")
            for name in (marked(result) for result in chapter):
                full = len(line.plain.split("\n")[-1]) + len(name) + 2 > console.width
                line.append("\n   " if full else "  ").append(name).stylize("not bold", len(title))
            console.print(line, soft_wrap=True)
        console.print(f"\n{results._summary()} For details: tinygrad-lab check NAME", soft_wrap=True)


def unread_files(results: Progress) -> list[str]:
    return [f"Not read: {note}" for note in results._notes]
