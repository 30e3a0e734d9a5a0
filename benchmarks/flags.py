"""Count false flags on independent answers, and the copies that flags catch.

    python -m benchmarks.flags

The independent sets in tests/grading/independent are model-written, from the stubs and lessons.
"""

import itertools
import random
import time

from tests.grading.copying import (
    CHAPTERS,
    DISGUISES,
    INDEPENDENT,
    REFERENCES,
    SOLUTIONS,
    copied,
    flags,
    mixed,
    prints,
)
from tinygrad_lab.grading.classroom import similarity


def false_flags(rng: random.Random) -> None:
    sets = len(INDEPENDENT)
    classes = {
        "Every 3 of the sets": [dict(trio) for trio in itertools.combinations(INDEPENDENT.items(), 3)],
        f"All {sets} sets": [INDEPENDENT],
        "30 mixed students": [{f"s{i}": mixed(rng) for i in range(30)} for _ in range(5)],
        "300 mixed students": [{f"s{i}": mixed(rng) for i in range(300)}],
    }
    print("Students flagged falsely: on the whole course | on one chapter, over all chapters")
    for title, some in classes.items():
        counts = []
        for assignments in ([None], list(CHAPTERS.values())):
            runs = [(works, flags(works, names)) for works in some for names in assignments]
            flagged = sum(len({s for flag in found for s in flag.students}) for _, found in runs)
            counts.append(f"{flagged} of {sum(len(works) for works, _ in runs)}")
        print(f"  {title}: {' | '.join(counts)}")


def caught(kind: str, disguise: str, taken: list[str], graded: list[str] | None, rng: random.Random) -> bool:
    """In a class of the independent sets, one student replaces the answers in `taken` by copies."""
    copier, friend = rng.sample(sorted(INDEPENDENT), 2)
    original = SOLUTIONS if kind == "pasted" else INDEPENDENT[friend]
    works = INDEPENDENT | {copier: INDEPENDENT[copier] | copied(original, DISGUISES[disguise], rng, taken)}
    wanted = {copier} if kind == "pasted" else {copier, friend}
    return any(flag.kind == kind and wanted <= set(flag.students) for flag in flags(works, graded))


def catches(rng: random.Random) -> None:
    names = list(INDEPENDENT["plain"])
    trials = {
        "Every answer": [(names, None)] * 5,
        "Half of them": [(rng.sample(names, len(names) // 2), None) for _ in range(12)],
        "10 of them": [(rng.sample(names, 10), None) for _ in range(12)],
        "A chapter, graded alone": [(chapter, chapter) for chapter in CHAPTERS.values()],
        "A chapter of the whole": [(chapter, None) for chapter in CHAPTERS.values()],
    }
    for kind in ("pasted", "shared"):
        print(f"Caught as {kind}: {' | '.join(DISGUISES)}")
        for title, some in trials.items():
            counts = [sum(caught(kind, disguise, *trial, rng) for trial in some) for disguise in DISGUISES]
            print(f"  {title}, of {len(some)}: {' | '.join(map(str, counts))}")


def speed(rng: random.Random) -> None:
    everyone = {f"s{i}": prints(mixed(rng)) for i in range(300)}
    started = time.process_time()
    similarity.flags(everyone, REFERENCES)
    print(f"Comparing 300 complete submissions: {time.process_time() - started:.1f} s of CPU time")


if __name__ == "__main__":
    for part in (false_flags, catches, speed):
        part(random.Random(0))
