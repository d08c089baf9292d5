"""python -m benchmarks.tradeoff draws speed against miss rate, from the stored results."""

import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from rcov.files import write_bytes
from rcov.reports.text import figure_files, new_figure

RESULTS = Path("results")
RUNS = {
    "fast": ("fast-tud", 0),
    "accurate": ("accurate-tud", 0),
    "paper": ("paper", 0),
    "opencv-hog": ("inria", -1),
}
COLOURS = {name: f"C{k}" for k, name in enumerate([*RUNS, "network"])}


def points() -> Iterator[tuple[str, float, float, float]]:
    """Each detector, its milliseconds, and its miss rates on windows and on photos."""
    timed = pd.read_csv(RESULTS / "bench" / "detection.csv")
    timed = timed[timed["size"].str.startswith("640x480")].set_index("job")
    photos = pd.read_csv(RESULTS / "fudan" / "timed-settings" / "summary.csv", index_col="model")
    rates = photos["log_average_miss_rate"]
    for model, (experiment, row) in RUNS.items():
        is_peer = model == "opencv-hog"
        job = timed.loc[f"{'fast' if is_peer else model}, stride 8, step 1.2"]
        windows = pd.read_csv(RESULTS / experiment / "summary.csv")["miss_rate_1e-4"].iloc[row]
        yield model, 1e3 * job["peer_seconds" if is_peer else "seconds"], windows, rates[model]
    own = pd.read_csv(RESULTS / "people" / "photos.csv", index_col="Detector")
    yield "network", own.loc["network", "ms"], math.nan, rates["build/network.json"]


def main() -> None:
    figure = new_figure(13, 4.2)
    *panels, bars = figure.subplots(1, 3)
    for model, milliseconds, *rates in points():
        for axes, rate in zip(panels, rates):
            axes.plot(milliseconds, 100 * rate, "o", ms=9, color=COLOURS[model], label=model)
    titles = "INRIA: miss rate at 1e-4 FPPW (%)", "FudanPed: log-average miss rate (%)"
    for axes, title in zip(panels, titles):
        axes.set(title=title, xlabel="ms for 640x480, at stride 8 and scale step 1.2")
        axes.set(xscale="log", xlim=(1, 300), ylim=(0, 1.15 * axes.get_ylim()[1]))
        axes.grid(which="both", alpha=0.25)
    panels[1].legend(loc="upper right")
    degraded = pd.read_csv(RESULTS / "people" / "degraded-photos.csv", index_col="Detector")
    degraded.T.plot.bar(ax=bars, color=COLOURS, rot=0, legend=False, width=0.8)
    bars.set(title="FudanPed, degraded (%)", xlabel="at each detector's own settings")
    write_bytes(RESULTS / "tradeoff.png", figure_files(figure, "tradeoff")["tradeoff.png"])


main()
