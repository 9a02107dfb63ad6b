"""The docs' chart: gemm8's speed over each peer's, beside the share of wrong outputs."""

from pathlib import Path
from statistics import fmean, geometric_mean

import matplotlib as mpl
from matplotlib.figure import Figure

from .figures import mean_ratio, select
from .measure import Json
from .tables import Results, share_text
from .work import PEERS

COLOURS = {
    "onednn": "#2b6cb0",
    "onednn_1x1": "#8fb8e0",
    "onnxruntime": "#dd8a1f",
    "aocl": "#b83a3a",
    "fbgemm": "#3f8f5a",
    "ggml": "#7a5195",
}
BAR = 0.15


def draw(run: Json, results: Results, path: Path) -> None:
    # The suites that exist to compare with a peer, each on the data that its target is set for.
    shown = [
        (suite, rows, suite.targets[0].data)
        for suite, rows in results
        if suite.targets
        and suite.peers
        and suite.targets[0].against not in ("baseline", "one_thread")
    ]
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gemm8", "font.size": 10})
    figure = Figure(figsize=(9.5, 1.5 + 0.95 * len(shown)), layout="constrained")
    speed, errors = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1.2))
    counts = sorted({row.threads for _, rows in results for row in rows})

    for index, (peer, colour) in enumerate(COLOURS.items()):
        places, ratios, shares = [], [], []
        for place, (suite, rows, data) in enumerate(shown):
            means = [mean_ratio(suite, select(rows, data, count), peer) for count in counts]
            if all(means):
                wrong = [row.wrong[peer] for row in rows if row.data == data and peer in row.wrong]
                places.append(place + (index - (len(COLOURS) - 1) / 2) * BAR)
                ratios.append(geometric_mean(filter(None, means)))
                shares.append(fmean(wrong) if wrong else 0)
        bars = speed.barh(places, ratios, BAR, color=colour, label=f"over {PEERS[peer]}")
        speed.bar_label(bars, fmt="%.2f", padding=3, fontsize=9)
        bars = errors.barh(places, shares, BAR, color=colour)
        errors.bar_label(bars, [share_text(share) for share in shares], padding=3, fontsize=9)

    titles = [suite.title + " *" * (data == "bell") for suite, _, data in shown]
    speed.set_yticks(range(len(shown)), titles)
    speed.invert_yaxis()
    speed.axvline(1, color="#444444", linewidth=0.8)
    speed.margins(x=0.1)
    speed.set_title("gemm8's speed over the peer's", loc="left", fontweight="bold")
    speed.legend(loc="best", frameon=False)
    errors.set_title("Its wrong outputs", loc="left", fontweight="bold")
    errors.set_xlim(0, 1.35)
    errors.set_xticks([])
    speed.spines[["top", "right"]].set_visible(False)
    errors.spines[["top", "right", "bottom"]].set_visible(False)
    for axes in (speed, errors):
        axes.tick_params(axis="y", length=0)
    figure.supxlabel(
        f"{run['host']['cpu']}, {run['host']['isa']}. Geometric means over the shapes and over "
        f"{' and '.join(map(str, counts))} threads. Full-range data; * bell-shaped.",
        fontsize=9,
    )
    figure.savefig(path, metadata={"Date": None, "Creator": None})
