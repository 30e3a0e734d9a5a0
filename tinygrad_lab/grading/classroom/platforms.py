"""What the names in a learning platform's download say: who sent a file, when, and what they called it."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
_BLACKBOARD = re.compile(r"(?P<id>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.*)|\.txt)?")
_BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- "
    r"(?P<time>(?:[^-]*\b\d{4}|\d{4}-\d\d-\d\d)\b[^-]*?)(?: ?- (?P<file>.*))?"
)
# Canvas also has lee_ann_… from its older releases, anon_… for anonymous grading, and …_text.html.
_CANVAS = re.compile(
    r"(?:(?P<name>[^\W\d_][^_ .]*(?:_[^\W\d_]+)*?)_)??(?P<late>LATE_|late_)?(?P<id>[1-9]\d*|anon_[^\W_]{5})_"
    r"(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)
_DATED = re.compile(r"\D+_20\d\d_\d\d?_\d\d?(?!\d)")  # ann_2026_10_15.py only looks like Canvas's
_PATTERNS = {"moodle": _MOODLE, "blackboard": _BLACKBOARD, "brightspace": _BRIGHTSPACE, "canvas": _CANVAS}
_COPY_NUMBER = re.compile(r"(?:-\d+| ?\(\d+\)|-[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})+(?=\.py$)")


@dataclass(frozen=True)
class Sender:
    """`label` is the same for all their files. `id` is the platform's own, and tells namesakes apart."""

    label: str
    platform: str = ""
    id: str = ""
    name: str = ""

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.id.casefold()}" if self.platform else self.label


@dataclass(frozen=True)
class Origin:
    sender: Sender
    file: str = ""  # the name that the student gave it; none for a folder that the platform made
    time: str = ""  # as the platform wrote it
    late: bool | None = None  # Canvas tells this in place of a time
    upload: int = 0  # Canvas numbers all uploads in order


def parse(name: str) -> Origin | None:
    """What one name says by itself. A Blackboard id still has the assignment's title before it."""
    for platform, pattern in _PATTERNS.items():
        if found := pattern.fullmatch(name):
            parts = found.groupdict("")
            who = parts.get("name", "")
            if platform == "canvas" and (_DATED.match(name) or not (who or parts["id"].startswith("anon_"))):
                return None
            return Origin(
                Sender("_".join(filter(None, [who, parts["id"]])), platform, parts["id"], who),
                parts["file"],
                _with_colons(parts.get("time", "")),
                bool(parts["late"]) if "late" in parts else None,
                int(parts.get("upload") or 0),
            )
    return None


def _with_colons(time: str) -> str:
    """A file's name cannot hold a colon, so 9:26 PM arrives as 926 PM, and 21:26:05 as -21-26-05."""
    time = re.sub(r"^(\d{4}-\d\d-\d\d)-(\d\d)-(\d\d)-(\d\d)$", r"\1 \2:\3:\4", time)
    return re.sub(r"(\d{4},?|-\d\d)\s(\d{1,2})[_.]?(\d\d)(\s?[AaPp]\.?[Mm]\.?)?$", r"\1 \2:\3\4", time)


def origins(
    labels: dict[str, str],
    knows: Callable[[Sender], bool],
    receipts: dict[str, str] | None = None,
    repositories: Collection[str] = (),
    answered: dict[str, set[str]] | None = None,
) -> dict[str, Origin]:
    """Where each name in one download comes from.

    `labels` has each name without its extension, and `answered` the exercises that it defines.
    """
    parsed = {name: origin for name in labels if (origin := parse(name))}
    titles = _titles(parsed, answered or {}, knows)
    for name in [name for name, origin in parsed.items() if origin.upload and origin.sender.name in titles]:
        if not (knows(Sender(parsed[name].sender.name)) or knows(Sender(parsed[name].sender.label))):
            del parsed[name]

    titled = {name: o.sender.id for name, o in parsed.items() if o.sender.platform == "blackboard"}
    users = _after_title(set(titled.values()), "_", lambda user: knows(Sender(user, "blackboard", user)))
    for name, receipt in (receipts or {}).items():
        said = re.search(r"\(([^()\n]+)\)\s*$", receipt.strip().split("\n")[0])  # Name: Ann Lee (a_lee)
        if said and name in titled and titled[name].endswith(f"_{said[1]}"):
            users[titled[name]] = said[1]
    for name, both in titled.items():
        parsed[name] = replace(parsed[name], sender=Sender(users[both], "blackboard", users[both]))

    cloned = {labels[name] for name in repositories if name not in parsed and "-" in labels[name].strip("-")}
    users = _after_title(cloned, "-", lambda user: knows(Sender(user, "github", user)))
    return {
        name: parsed.get(name)
        or Origin(Sender(label, "github", users[label]) if label in users else Sender(label), name)
        for name, label in labels.items()
    }


def _titles(
    parsed: dict[str, Origin], answered: dict[str, set[str]], knows: Callable[[Sender], bool]
) -> set[str]:
    """What stands where Canvas puts a student's name, but may be an assignment's: hw in hw_1_2_ann.py."""
    files = {name: origin for name, origin in parsed.items() if origin.upload and origin.sender.name}
    uploads = Counter((origin.sender, origin.upload) for origin in files.values())
    titles = {sender.name for (sender, _), n in uploads.items() if n > 1}  # no two uploads share a number
    short = [origin for origin in files.values() if len(origin.sender.id) <= 2]
    titles |= {o.sender.name for o in short if knows(Sender(PurePosixPath(o.file).stem))}  # ann is a student
    names = {origin.sender.name for origin in files.values()}
    # cs_101_55501_ann.py and cs_101_55502_bob.py: all have one name, and unrelated files answer alike.
    answers = {
        (origin.sender, exercise, as_written(PurePosixPath(origin.file).stem + ".py"))
        for name, origin in files.items()
        for exercise in answered.get(name, ())
    }
    repeated = len(answers) > len({(sender, exercise) for sender, exercise, _ in answers})
    return names if len(names) == 1 and repeated else titles


def _after_title(names: set[str], joint: str, knows: Callable[[str], bool]) -> dict[str, str]:
    """The username in each TITLE_USERNAME. Both parts may hold the joint; the title is what they share."""
    cuts = {name: [name[: i + 1] for i in range(1, len(name) - 1) if name[i] == joint] for name in names}
    shared = Counter(title for titles in cuts.values() for title in titles)
    known = Counter(t for name, titles in cuts.items() for t in titles if knows(name.removeprefix(t)))

    def merit(title: str) -> tuple[int, int, int]:
        only_shared = shared[title] > 1 and not known[title]
        return known[title], shared[title], len(title) if only_shared else -len(title)

    return {name: name.removeprefix(max(titles, key=merit)) for name, titles in cuts.items()}


def as_written(file: str) -> str:
    """Canvas saves a second helpers.py as helpers-1.py, which `import helpers` would not find."""
    return _COPY_NUMBER.sub("", file)
