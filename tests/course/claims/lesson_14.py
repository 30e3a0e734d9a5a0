# Every function that runs in one epoch and a prediction, with the file that it is from.
CALLED = """True
import sys

called = set()
sys.setprofile(lambda frame, *_: called.add((frame.f_code.co_filename, frame.f_code.co_name)))
score(learn((64, 16, 10), 0.01, train_x, train_y, epochs=1)[0], test_x, test_y)
sys.setprofile(None)
if sys.platform == "emscripten":  # there, the library frees the learner's graphs; it computes nothing
    called = {(file, name) for file, name in called if not file.endswith(("/freeing.py", "/_chains.py"))}
"""
RULES = {
    *("topological_sort", "unbroadcast", "permute_backward", "batched_matmul_backward", "relu_backward"),
    *("stable_logsumexp", "cross_entropy_backward", "adam_step", "apply_op", "play_tape"),
}

SHOWS = [r"moved: \['layers.1.bias'\]", r"layers.0.weight \(128, 64\)"]
HOLDS = [
    "min(accuracies) > 0.96",
    "min(score(learn(*best, train_x, train_y, seed)[0], test_x, test_y) for seed in (3, 4, 5)) > 0.96",
    "score(restored, test_x, test_y) == accuracies[-1]",
    "sum(param.data.size for param in blank.parameters()) == 9610",
    "len(DataLoader(train_x, train_y, 32)) == 43",
    "ordered['shuffled'] > 0.9 and ordered['not shuffled'] < 0.7",
    "score(blank, valid_x, valid_y) < 0.15",
    "viz.show(loss).causes(blank.layers[0].weight)['dead unit in relu'] > 0.5",
    CALLED,
    f"{RULES} <= {{name for _, name in called}}",
    "[file for file, _ in called if file.startswith(tl.__path__[0])] == []",
]
SOLVED = [
    "[file for file, _ in called if file.startswith('<reference')] == []",
    "grading.exercise('unbroadcast')._reference.__code__.co_filename.startswith('<reference')",
]
GUESSES = [([[31, 42]], [11])]
