"""Flags: copies are caught through disguises, and independent work is left alone."""

import itertools
import json
import random

import pytest

from tests.grading import copying
from tests.grading.copying import CATALOG, CHAPTERS, DISGUISES, INDEPENDENT, SOLUTIONS, copied, flags, mixed
from tests.grading.helpers import notebook
from tinygrad_lab.grading.check.sources import cells_of
from tinygrad_lab.grading.check.submission import Submission
from tinygrad_lab.grading.classroom import similarity

SEEN_THROUGH = ["verbatim", "renamed", "padded"]
PLAIN, LOOPS, TERSE, TEXTBOOK = (INDEPENDENT[name] for name in ("plain", "loops", "terse", "textbook"))


@pytest.fixture
def rng():
    return random.Random(0)


def who(found):
    return [(flag.kind, *flag.students) for flag in found]


def submitted(files):
    cells = {name: cells_of(name, text.encode()) for name, text in files.items()}
    return similarity.prints_of(Submission(cells, CATALOG, None), CATALOG, CATALOG)


def test_independent_work_is_not_flagged():
    classes = [INDEPENDENT, *map(dict, itertools.combinations(INDEPENDENT.items(), 3))]
    assert [flag for works in classes for flag in flags(works)] == []
    assert [flag for names in CHAPTERS.values() for flag in flags(INDEPENDENT, names)] == []


def test_short_right_answers_are_no_evidence():
    short = ["mul_backward", "div_backward", "exp_backward", "tanh_backward", "relu_backward", "sum_backward"]
    assert flags({"ann": SOLUTIONS, "bo": SOLUTIONS, "cy": SOLUTIONS}, short) == []


def test_the_stubs_are_no_evidence():
    begun = {name: e.stub.replace("raise NotImplementedError", "return None") for name, e in CATALOG.items()}
    assert flags({"ann": begun, "bo": begun, "cy": {}}, wrong=tuple(CATALOG)) == []


def test_what_a_hint_dictates_counts_for_less():
    told = "def swish_backward(grad, x):\n    return 1 / (1 + np.exp(-x))\n"
    weights = [
        sum(copying.prints({name: told.replace("swish_backward", name)})[name]["lines"].values())
        for name in ("swish_backward", "relu_backward")
    ]
    assert weights[0] < similarity.SHORT <= weights[1]


@pytest.mark.parametrize("disguise", SEEN_THROUGH)
@pytest.mark.parametrize("names", [None, CHAPTERS[3], CHAPTERS[9]], ids=["all", "3", "9"])
def test_a_pasted_solution_is_flagged(disguise, names, rng):
    works = {"ann": PLAIN, "bo": LOOPS, "cy": copied(SOLUTIONS, DISGUISES[disguise], rng, names)}
    (flag,) = flags(works, names)
    assert who([flag]) == [("pasted", "cy")]
    assert ("cross_entropy_backward" if names == CHAPTERS[9] else "record_op") in flag.text
    assert " exp_backward" not in flag.text


@pytest.mark.parametrize("disguise", SEEN_THROUGH)
def test_a_pair_is_flagged_in_a_class_of_three(disguise, rng):
    works = {"ann": PLAIN, "bo": LOOPS, "cy": copied(LOOPS, DISGUISES[disguise], rng)}
    assert who(flags(works)) == who(flags(works, CHAPTERS[11])) == [("shared", "bo", "cy")]


def test_a_partial_copy_is_flagged_with_just_its_exercises(rng):
    taken = ["record_op", "gradient_error", "max_pool_backward", "attention_backward"]
    (flag,) = flags(INDEPENDENT | {"terse": TERSE | copied(LOOPS, copying.renamed, rng, taken)})
    assert who([flag]) == [("shared", "loops", "terse")]
    assert f": {', '.join(taken)}." in flag.text and " 4 closely match" in flag.text


def test_a_ring_is_one_flag_even_when_it_is_most_of_the_class(rng):
    ring = {f"ring{i:02}": copied(TEXTBOOK, copying.renamed, rng, CHAPTERS[11]) for i in range(25)}
    assert who(flags(ring | {"ann": PLAIN, "bo": LOOPS}, CHAPTERS[11])) == [("shared", *ring)]


def test_a_shared_strange_mistake_is_flagged():
    strange = {
        "relu_backward": "def relu_backward(grad, x):\n    return grad * np.sign(x + 0.25) / x.max() + 7\n",
        "exp_backward": "def exp_backward(grad, x):\n    return np.log(abs(grad) + 1) * x**2.7 - x[::-1]\n",
    }
    works = INDEPENDENT | {"terse": TERSE | strange, "loops": LOOPS | strange}
    (flag,) = flags(works, wrong=tuple(strange))
    assert who([flag]) == [("shared", "loops", "terse")]
    assert "also wrong, by no known mistake: exp_backward, relu_backward." in flag.text


def test_what_the_whole_class_was_shown_is_no_evidence():
    shown = {name: TEXTBOOK[name] for name in CHAPTERS[11]}
    works = {f"s{i}": mixed(random.Random(i)) | shown for i in range(40)}
    assert flags(works) == []


@pytest.mark.slow
def test_in_a_class_of_300_only_the_planted_are_flagged(rng):
    works = {f"s{i:03}": mixed(rng) for i in range(300)}
    works["s010"] = copied(SOLUTIONS, copying.renamed, rng)
    works["s020"] = copied(works["s021"], copying.renamed, rng)
    works["s031"] = works["s032"] = copied(works["s030"], copying.padded, rng)
    wanted = [("pasted", "s010"), ("shared", "s020", "s021"), ("shared", "s030", "s031", "s032")]
    assert sorted(who(flags(works))) == wanted


@pytest.mark.slow
def test_the_flags_stay_few_when_everyone_pastes(rng):
    works = {f"s{i:03}": {n: SOLUTIONS[n] for n in rng.sample(sorted(CATALOG), 45)} for i in range(300)}
    found = flags(works)
    assert len(found) == similarity.MAX_PASTED and {flag.kind for flag in found} == {"pasted"}
    assert sorted(student for flag in found for student in flag.students) == sorted(works)


def test_a_notebook_matches_the_files_that_it_was_copied_from():
    files = submitted({f"{name}.py": source for name, source in TERSE.items()})
    cells = submitted({"all.ipynb": notebook("%matplotlib inline", *TERSE.values())})
    stored = json.loads(json.dumps({"ann": files, "bo": cells, "cy": {}}))
    assert who(similarity.flags(stored, copying.REFERENCES)) == [("shared", "ann", "bo")]


def test_a_pasted_answer_is_found_beside_an_own_one():
    own = {f"{name}.py": LOOPS[name] for name in CHAPTERS[11]}
    both = submitted(own | {"z.py": "\n".join(SOLUTIONS[name] for name in CHAPTERS[11])})
    assert who(similarity.flags({"ann": both}, copying.REFERENCES)) == [("pasted", "ann")]


def test_broken_and_missing_work_raises_nothing():
    deep = "def relu_backward(grad, x):\n    return " + " + ".join(["x"] * 900)
    broken = submitted({"a.py": "def exp_backward(grad, x:\n    return 1\n", "b.py": deep})
    assert (
        similarity.flags({"ann": broken, "bo": broken, "cy": {"removed_exercise": {}}}, copying.REFERENCES)
        == []
    )
    assert similarity.flags({}, copying.REFERENCES) == []


def test_an_answer_that_its_lesson_dictates_is_no_evidence():
    same = submitted({"a.py": SOLUTIONS["network_backward"]})
    assert similarity.flags({"ann": same, "bo": same}, copying.REFERENCES) == []
