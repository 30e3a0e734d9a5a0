"""What looks wrong at one step. A symptom becomes a finding only if it lasts: see findings.py.

Each check gets the step, the run's vitals, and the step at which each layer's symptom began, if it has one.
It yields the layers that are affected, with the likeliest root first. docs/watch.md lists the thresholds.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from .._numbers import percent, precise, rough
from .readings import SMALL_BATCH, Step
from .vitals import SETTLING, SMALL_STEP, Vitals

EXPLODING = 1e3  # a gradient's norm
VANISHING = 1e-3  # of the largest layer's gradient
LARGE_STEP = 0.5  # of the weights' size
LONG = 22  # sightings, or about 50 steps: a rough start that the run gets over is no fault
SMALL_RATE = 5e-4
SMALL_WEIGHT = 0.03  # weights that begin near 0 must be allowed to grow quickly


class Symptom(NamedTuple):
    layer: str
    fact: str  # {layer} stands for the layer's name
    patience: float  # how many sightings make it a finding
    is_plain: bool = False  # is it a finding as well if the run ends first?
    advice: str = ""  # in place of its kind's usual advice


Began = Mapping[str, Step]
Symptoms = Iterator[Symptom]


def not_finite(step: Step, vitals: Vitals, began: Began) -> Symptoms:
    gradients = [layer for layer, norm in step.norms.items() if not math.isfinite(norm)]
    updates = [layer for layer, move in step.moves.items() if not math.isfinite(move)]
    if step.broken:
        layer, what = step.broken
        yield Symptom(layer, f"NaN or infinity first appears at {{layer}}, in {what}.", 1)
    elif not math.isfinite(step.loss or 0):
        yield Symptom(gradients[-1] if gradients else "", f"The loss is {precise(step.loss or 0)}.", 1)
    elif gradients:  # backward meets the last layer first
        fact = "The loss is finite, but the gradient of {layer} is not."
        advice = "Look for sqrt, log or a division at 0, even in a branch that `where` leaves out."
        yield Symptom(gradients[-1], fact, 1, advice=advice)
    elif updates:
        yield Symptom(updates[0], "The update made the weights of {layer} NaN or infinite.", 1)


def diverging(step: Step, vitals: Vitals, began: Began) -> Symptoms:
    loss, start, best = step.loss, vitals.start, vitals.best
    if loss is None or not math.isfinite(loss) or math.isnan(start):
        return
    scale = max(abs(start), 1.0 if vitals.is_signed else 0.05)
    rise = (loss - start) / scale
    if vitals.is_noisy and len(vitals.first_losses) < SETTLING:
        rise /= 300
    wait = 2 if vitals.is_noisy else 1
    if rise > 2:
        fact = f"The loss rose to {rough(loss)}, from {rough(best if best < start else start)}."
        patience = 1 if rise > 100 * wait**3 else 3 * wait if rise > 20 else 10 * wait
        yield Symptom("", fact, patience, rise > 20 * wait**3)
    elif rise < -10 and max(step.norms.values(), default=0) > 10 * vitals.first_gradient:
        # On the way down to a minimum the slope eases. If it steepens, there is none.
        fact = f"The loss fell to {rough(loss)}, from {rough(vitals.first_losses[0])}, ever faster."
        advice = "It seems to have no lower bound. Check its sign, and that nll_loss gets log-probabilities."
        yield Symptom("", fact, 10 * wait, rise < -1000, advice)
    elif not vitals.is_signed and loss > max(4 * best, scale / 2 if loss < 100 * best else scale / 20):
        yield Symptom(
            "", f"The loss had come down to {rough(best)}, but is back at {rough(loss)}.", 20 * wait
        )


def exploding(step: Step, vitals: Vitals, began: Began) -> Symptoms:
    largest = max(filter(math.isfinite, step.norms.values()), default=0)
    if largest * step.clipping < EXPLODING / 10:
        return
    first = next(iter(began.values()), step)
    sizes = _swollen(step)
    is_steep = largest > max(EXPLODING, 300 * math.sqrt(abs(step.loss or 0)) * max(1, vitals.output / 10))
    has_leapt = largest > 100 * max(vitals.gradient, vitals.first_gradient)
    # A loss that is summed over many examples is steep too, but it falls at once.
    is_only_steep = first.number <= SETTLING and largest < 100 * (step.loss or 0)
    is_only_steep &= not (has_leapt or _swollen(first) or vitals.has_doubled)
    if is_only_steep and (vitals.is_falling or (step.loss or 0) < 0.9 * vitals.start):
        return
    is_wild = (sizes and step.number == 1) or (is_steep and not vitals.is_falling)
    if has_leapt or is_wild or (began and (sizes or largest > EXPLODING)):
        yield Symptom(*_root_of_explosion(step, largest, sizes), 10 if is_only_steep else 3, True)


def _swollen(step: Step) -> dict[str, float]:
    """The activations' sizes, if they grow through the model. Large targets make only the output large."""
    sizes = {layer: size for layer, size in step.activations.items() if size > 0}
    first, *_ = *sizes.values(), 1.0
    growths = [size / min(first, 10) for size in sizes.values()] or [1]
    is_swollen = max(growths) > 1000 or (max(growths) > 100 and max(growths[:-1], default=0) > 30)
    return sizes if is_swollen else {}


def _root_of_explosion(step: Step, largest: float, sizes: dict[str, float]) -> tuple[str, str]:
    """A layer that swells the activations all by itself, or else the one with the largest gradient."""
    layer = next(layer for layer, norm in step.norms.items() if norm == largest)
    norm = rough(largest * step.clipping) + " before clipping" * (step.clipping > 1)
    fact = f"The gradient of {{layer}} has norm {norm}."
    if not sizes:
        return layer, fact
    jumps = {name: after / before for (name, after), before in zip(sizes.items(), [1, *sizes.values()])}
    worst = max(jumps, key=jumps.__getitem__)
    if jumps[worst] ** 2 < max(sizes.values()):
        return layer, f"{fact} The activations grow from layer to layer, to {rough(max(sizes.values()))}."
    swelling = f"{{layer}} makes the activations {rough(jumps[worst])} times larger"
    return worst, f"{swelling}, and gradient norms reach {norm}."


def vanishing(step: Step, vitals: Vitals, began: Began) -> Symptoms:
    """Only the first layers can be starved by depth. A small gradient further on has other reasons."""
    norms = step.norms
    largest = max(norms.values(), default=0)
    if vitals.began_at_zero or (vitals.is_thriving and not began):
        limit = largest * VANISHING / 1000
    else:  # on a plateau, the last layer soon has little left to learn either
        limit = VANISHING * max(largest, 0 if vitals.is_falling else min(vitals.first_gradient, 10 * largest))
    order = [layer for layer in step.activations or norms if layer in norms]
    if order and not 0 < norms[order[0]] < limit:
        yield from _fading(step, vitals, order)
    for layer in itertools.takewhile(lambda layer: 0 < norms[layer] < limit, order):
        share, earlier = norms[layer] / largest, began.get(layer)
        is_extreme = share < VANISHING / 50 and not vitals.began_at_zero
        if earlier and not is_extreme and norms[layer] > 4 * earlier.norms[layer]:
            return  # it is recovering, as after a last layer that began near 0
        fact = f"The gradient of {{layer}} is {rough(share)} of the largest layer's."
        is_plain = is_extreme or (share < VANISHING / 3 and step.number >= 5)
        yield Symptom(layer, fact, (1 if step.number == 1 else 3) if is_extreme else 12, is_plain)


def _fading(step: Step, vitals: Vitals, order: list[str]) -> Symptoms:
    """With no biases, small weights shrink both passes, and then every layer's gradient is equally tiny."""
    sizes, largest = list(step.activations.values()), max(step.norms.values())
    is_tiny = 0 < largest < VANISHING / 10 * abs(step.loss or 0) and not vitals.is_thriving
    if is_tiny and len(sizes) > 2 and sizes[-2] < 10 * VANISHING * sizes[0]:
        fact = (
            f"The activations shrink from {rough(sizes[0])} after {{layer}} to {rough(sizes[-1])} at the "
            f"output, and no layer's gradient norm is over {rough(largest)}."
        )
        advice = "Start with larger weights, as Kaiming or Xavier initialization gives."
        yield from (Symptom(layer, fact, 12, step.number > 2, advice) for layer in order[:1])


def no_gradient(step: Step, vitals: Vitals, began: Began) -> Symptoms:
    if step.is_broken:
        return
    if step.gradients and not step.norms:
        advice = "Call zero_grad(), backward() and step() in that order, and check that this is the model."
        for layer in step.gradients:
            yield Symptom(layer, "No layer has a gradient when the optimizer steps.", 20, True, advice)
    elif not any(step.norms.values()) and not vitals.gradient > 0:  # later on, it means a perfect fit
        advice = "Look for round, sign, or a softmax or cross-entropy over one class, before the loss."
        for layer in reversed(step.norms):
            yield Symptom(layer, "Every layer's gradient is exactly 0.", 20, step.number >= 5, advice)
    elif any(step.norms.values()):
        for layer, norm in reversed(step.gradients.items()):  # a detach() also starves all before it
            if not norm:
                fact = (
                    "{layer} gets no gradient." if norm is None else "The gradient of {layer} is exactly 0."
                )
                yield Symptom(layer, fact, 20, norm is None or step.number >= 5)


def dead(step: Step, vitals: Vitals, began: Began) -> Symptoms:
    following = dict(zip(step.activations, list(step.activations.values())[1:]))
    for layer, flat in step.dead.items():
        share = float(flat.units.mean())
        chance = min(0.95, 0.55 + 1.5 / math.sqrt(len(flat.units)))  # deep down, half may be dead by chance
        is_idle = share == 1 or (share >= (0.95 if vitals.is_thriving else chance) and not flat.is_output)
        # Large values that leave little behind are far below 0, which is no accident of initialization.
        is_sunk = (
            step.activations[layer] > max(2, 8 * following.get(layer, math.inf)) and not vitals.is_falling
        )
        has_leapt = share - vitals.shares.get(("dead", layer), 1) >= 0.4
        is_abrupt = _is_abrupt(step, began.get(layer), has_leapt)
        is_sudden = is_abrupt and began.get(layer, step).number > 1
        if is_idle or (share >= 0.5 and flat.rows >= SMALL_BATCH and (is_sunk or is_sudden)):
            is_sure = vitals.silences[layer].share >= 0.95 * min(share, chance)
            is_sure |= share == 1 and not vitals.is_noisy  # a few examples may be all that there are
            fact = f"{percent(share)} of the units after {{layer}} are dead: no example makes them fire."
            patience = math.inf if not is_sure else 5 if is_abrupt or share >= 0.95 else LONG
            yield Symptom(layer, fact, patience, is_sure and share >= 0.95)


def _is_abrupt(step: Step, first: Step | None, has_leapt: bool) -> bool:
    """Was it there from the start, or did it strike a settled run? Else it came with the first steps."""
    since = (first or step).number
    return since == 1 or (since > SETTLING and (has_leapt or first is not None))


def saturated(step: Step, vitals: Vitals, began: Began) -> Symptoms:
    for layer, flat in step.saturated.items():
        has_leapt = flat.cells - vitals.shares.get(("saturated", layer), 1) >= 0.4
        is_abrupt = _is_abrupt(step, began.get(layer), has_leapt)
        is_born_flat = flat.cells >= 0.95 and began.get(layer, step).number <= SETTLING
        is_learning = vitals.is_thriving if is_born_flat else vitals.is_falling  # which may be mere noise
        is_stuck = not is_learning and abs(step.loss or 0) > (0.1 if flat.is_output else 0.02)
        # A confident answer is flat too, so at the output it is a fault only while the answer is wrong.
        is_news = not flat.is_output and is_abrupt and (has_leapt or layer in began)
        if flat.cells >= 0.5 and (is_stuck or is_news):
            fact = f"{percent(flat.cells)} of the activations after {{layer}} are saturated."
            yield Symptom(layer, fact, 4 if is_abrupt or flat.cells >= 0.9 else LONG, flat.cells >= 0.7)


def steps_too_large(step: Step, vitals: Vitals, began: Began) -> Symptoms:
    found = []
    has_risen = vitals.rate_change is not None and vitals.rate_change[2] > vitals.rate_change[1]
    last = next(reversed(step.activations), None)
    for layer, move in step.moves.items():
        if move and layer in step.stale:
            fact = "The gradient of {layer} is never cleared, so each update repeats all the earlier ones."
            yield Symptom(layer, fact, 3, True, "Call zero_grad() before each backward().")
            continue
        # Large steps soon make large weights, so compare with the weights from before they began.
        size = min(step.weights[layer], began.get(layer, step).weights[layer])
        # But weights may have far to go, as for large targets. Then the loss shows whether they overshoot.
        may_grow = layer == last or vitals.is_far or size < SMALL_WEIGHT / 3
        is_excused = may_grow and not (vitals.has_doubled or has_risen)
        size = step.weights[layer] if is_excused else size
        ratio = move / max(size, SMALL_WEIGHT)
        is_hurt = not vitals.is_falling or (has_risen and vitals.smooth > 2 * vitals.best)
        is_jumpy = (
            is_hurt
            and size > SMALL_WEIGHT / 3
            and move > LARGE_STEP / 4 * max(step.weights[layer], SMALL_WEIGHT)
        )
        if math.isfinite(ratio) and (ratio > LARGE_STEP or is_jumpy):
            share = f"{percent(ratio)} of" if ratio < 1 else f"{rough(ratio)} times"
            fact = f"One update moves {{layer}} by {share} the size of its weights."
            patience = (
                1 if ratio > 10 else 5 if ratio > 2 * LARGE_STEP else 10 if ratio > LARGE_STEP else LONG
            )
            is_plain = ratio > 2 * LARGE_STEP and vitals.has_doubled
            found.append((ratio, Symptom(layer, fact, LONG if is_excused else patience, is_plain)))
    yield from (symptom for _, symptom in sorted(found, reverse=True))


def steps_too_small(step: Step, vitals: Vitals, began: Began) -> Symptoms:
    ratios = {layer: ratio for layer, ratio in step.ratios.items() if step.gradients.get(layer)}
    has_dropped = (
        vitals.rate_change is not None and vitals.rate <= vitals.rate_change[2] < vitals.rate_change[1]
    )
    has_decayed = vitals.rate < SMALL_RATE <= vitals.top_rate
    has_faded = vitals.rate <= vitals.top_rate / 1000 and not vitals.is_thriving
    are_all_small = max(ratios.values(), default=1) < SMALL_STEP
    for layer in sorted(ratios, key=ratios.__getitem__):
        rate = step.rates.get(layer)
        if step.skipped:
            advice = "Call optimizer.step() after backward(), on the optimizer that was given to watch."
            yield Symptom(
                layer,
                "The gradients are computed, but no weight changes.",
                5,
                step.number > 1 or step.passes > 1,
                advice,
            )
        elif step.rates and rate is None:
            if step.weights[layer] == vitals.weights.get(layer):  # or else another optimizer has it
                advice = "Add its parameters to the optimizer, or freeze it with requires_grad_(False)."
                yield Symptom(layer, "{layer} has a gradient, but is not in the optimizer.", 5, True, advice)
            elif layer not in vitals.weights:
                yield Symptom(layer, "", math.inf)
        elif ratios[layer] < SMALL_STEP and (has_dropped or not (layer in vitals.has_moved or has_decayed)):
            rate = step.moves[layer] / step.norms[layer] * 100 if rate is None else rate
            is_slowest = are_all_small or rate <= vitals.rate / 1000
            is_warming_up = vitals.rate_rose == step.number
            if rate / step.clipping < SMALL_RATE and is_slowest and not is_warming_up:
                fact = f"One update moves {{layer}} by only {rough(ratios[layer])} of its weights' size."
                advice = (
                    f"Clipping makes the gradients {rough(step.clipping)} times smaller: raise its limit."
                )
                is_plain = step.number > 1 and ratios[layer] < SMALL_STEP / 10
                yield Symptom(layer, fact, 10, is_plain, advice * (rate >= SMALL_RATE))
        elif are_all_small and has_faded:  # every decay ends so, but not with most of the run still to go
            fact = f"The learning rate has decayed to {rough(vitals.rate)}, and the loss has hardly fallen."
            advice = "Decay it more slowly. Is a scheduler that counts epochs stepped after every batch?"
            is_early = step.number >= 3 * began.get(layer, step).number
            yield Symptom(layer, fact, 10 if is_early else math.inf, advice=advice)


class Kind(NamedTuple):
    check: Callable[[Step, Vitals, Began], Symptoms]
    advice: str
    needs_close_look: bool = True
    explained_by: tuple[str, ...] = ()  # kinds that make this one a mere consequence


KINDS = {  # findings of one step are listed in this order: a gradient comes before its update
    "exploding": Kind(
        exploding, "Try smaller initial weights, normalization, a lower learning rate or clipping.", False
    ),
    "steps too large": Kind(steps_too_large, "Lower the learning rate, or warm it up."),
    "diverging": Kind(diverging, "Lower the learning rate, and check the sign of the loss.", False),
    "not finite": Kind(
        not_finite,
        "Check the data, any log or division at 0, and whether the learning rate is too high.",
        False,
    ),
    "dead": Kind(dead, "Try a lower learning rate, biases that start at 0, or LeakyReLU."),
    "saturated": Kind(saturated, "Try smaller weights, scaled inputs or a normalization layer before it."),
    "no gradient": Kind(
        no_gradient,
        "Check that forward uses it, with no detach() or no_grad on the way to the loss.",
        False,
    ),
    "vanishing": Kind(
        vanishing,
        "Each layer on the way back shrinks it. Try ReLU with Kaiming initialization, normalization or skip "
        "connections.",
        explained_by=("dead", "exploding", "saturated"),
    ),
    "steps too small": Kind(steps_too_small, "Raise the learning rate."),
}
