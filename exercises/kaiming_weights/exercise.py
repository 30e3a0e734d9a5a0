import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, numbers

LAYERS = [  # shape, slope
    ((1, 3), 0.0), ((3, 1), 0.0), ((3, 3), 0.0), ((1, 3), 1.0), ((1, 3), 0.5), ((2, 5), 0.2), ((4, 3), 0.01),
    ((1, 1, 2, 3), 0.0), ((2, 3, 1, 2), 0.5), ((4, 2, 3, 3), 0.0),
]  # fmt: skip


def cases(rng):
    yield from ({"noise": numbers(rng, shape), "slope": slope} for shape, slope in LAYERS)
    yield from extremes({"noise": numbers(rng, (2, 3)), "slope": 0.25}, "noise")


def by_integrating(noise, slope):
    """Measure what the activation leaves of a bell curve's mean square, and count one output's weights."""
    z = np.linspace(-8, 8, 1601)
    left = np.average(np.where(z > 0, z, slope * z) ** 2, weights=np.exp(-(z**2) / 2))
    return noise / np.sqrt(left * len(noise[0].ravel()))


FAN_IN = "noise.size / len(noise)"
SPEC = Spec(
    title="Kaiming initialisation",
    chapter=16,
    order=2,
    returns=["weights"],
    cases=cases,
    domain=lambda noise, slope: noise.ndim in (2, 4) and 0 <= slope <= 1,
    oracle=by_integrating,
    alternatives=[lambda noise, slope: noise / np.hypot(1, slope) * (2 / np.prod(noise.shape[1:])) ** 0.5],
    hints=[
        "The fan-in is the number of weights that one output uses: all the cells of noise[0].",
        "Set the layer's factor to 1, and solve for the variance. Scaling by c scales a variance by c**2.",
        "The standard deviation is sqrt(2 / ((1 + slope**2) * fan_in)).",
    ],
    mistakes=[
        ignores("slope", 0.0),
        edit(
            "forgets_the_activation",
            "(fan_in * passed)",
            "fan_in",
            why="That keeps the mean square through the weights. The activation then removes part of it.",
        ),
        edit("fan_out_for_fan_in", FAN_IN, "len(noise)", why="Axis 0 counts the outputs. Count the inputs."),
        edit(
            "kernel_size_left_out",
            FAN_IN,
            "noise.shape[1]",
            why="One output of a convolution adds up channels * height * width terms.",
        ),
        edit("wrong_count", FAN_IN, "noise.shape[-1]", why="A filter's fan-in is channels * height * width."),
        edit(
            "divides_by_spread",
            "noise * np",
            "noise / np",
            why="The weights need that spread, so multiply by it.",
        ),
        edit("wrong_count", FAN_IN, "noise.size", why="Count the weights of one output, not of all."),
        edit("missing_root", "np.sqrt", "", why="That is the variance. The factor is its square root."),
        edit("slope_not_squared", "slope**2", "slope", why="Scaling z by the slope scales z**2 by slope**2."),
        edit("changes_input", "return noise * np", "noise *= np", "passed))", "passed)); return noise"),
    ],
)
