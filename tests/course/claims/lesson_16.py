SHOWS = [
    "of its cells: saturated in tanh",
    "of its cells: zero input",
    r"100% of its cells: dead unit in relu \(model.1\)",
    "of its cells: infinite at zero in log",
    r"steps too small: One update moves Linear \d by only [\d.]+e-6",
    "is never cleared",
    "PyTorch is not installed here",
]
EARLIEST = {
    "saturated": "saturated",
    "exploding": "exploding",
    "dead": "dead",
    "spoilt": "not finite",
    "timid": "steps too small",
    "wild": "steps too large",
    "careless": "steps too large",
    "cut": "no gradient",
}
WELL = ["healthy", "unsaturated", "calm", "revived", "finite", "tuned", "careful"]
SICK = ["saturated", "exploding", "dead", "spoilt", "timid", "wild", "careless", "shuffled"]
HOLDS = [
    *(f"{run}.findings[0].kind == {kind!r}" for run, kind in EARLIEST.items()),
    *(f"not {run}.findings and scores[{run}.title] > 0.8" for run in WELL),
    *(f"scores[{run}.title] < 0.4" for run in SICK),
    "abs(healthy.history.loss[0] - np.log(10)) < 0.1",
    "all(0.001 < np.nanmedian(ratios) < 0.1 for ratios in healthy.history['update'].values())",
    "[sizes := np.array([*healthy.history['activation'].values()])]",
    "np.nanmax(sizes.max(0) / sizes.min(0)) < 10",
    "saturated.history['activation']['0'][0] > 10",  # so the chart shows z, since a tanh stays under 1
    "all(np.nanmax(shares) < 0.5 for shares in unsaturated.history['saturated'].values())",
    "all(np.nanmax(shares) < 0.5 for shares in healthy.history['dead'].values())",
    "(network()[0](raw).abs() > 50).float().mean() > 0.2 and not pixels[:, 0].any()",
    "exploding.findings[-1].kind == 'not finite'",
    "np.nanmin(spoilt.history.loss) < spoilt.history.loss[0] / 4",
    "tl.tensor(16.0).sigmoid() < 1 == tl.tensor(18.0).sigmoid()",
    "0.03 <= best <= 0.1 and min(losses[0].mean(), losses[-1].mean()) > 3 * losses.mean(1).min()",
    "abs(scores['Careful'] - scores['Healthy']) < 0.03",
    "0.2 < scores[cut.title] < 0.7 and sorted(cut.findings[0].layers) == ['0', '2']",
    "not shuffled.findings",
    # What the text says of the second fault in `careless_step`, and of the mended ReLU.
    "not train('', network(), step=in_pieces(lambda o, *a: (o.zero_grad(), careless_step(o, *a)))).findings",
    "setattr(HomeMadeReLU, 'forward', lambda _, z: z.relu()) is None",
    "not train('', network(HomeMadeReLU)).findings",
]
GUESSES = [([30, 0], [10, 0])]
