"""python -m benchmarks.tradeoff draws speed against miss rate, from the stored results."""

from pathlib import Path

import pandas as pd

from rcov.files import write_bytes
from rcov.reports.text import figure_files, new_figure

RESULTS = Path("results")
RUNS = {
    "fast": ("fast", 0),
    "accurate": ("accurate", 0),
    "paper": ("paper", 0),
    "opencv-hog": ("inria", -1),
}


def main() -> None:
    timed = pd.read_csv(RESULTS / "bench" / "detection.csv")
    timed = timed[timed["size"].str.startswith("640x480")].set_index("job")
    photos = pd.read_csv(RESULTS / "fudan" / "timed-settings" / "summary.csv", index_col="model")
    figure = new_figure(10, 4.2)
    panels = figure.subplots(1, 2)
    for model, (experiment, row) in RUNS.items():
        is_peer = model == "opencv-hog"
        job = timed.loc[f"{'fast' if is_peer else model}, stride 8, step 1.2"]
        milliseconds = 1e3 * job["peer_seconds" if is_peer else "seconds"]
        windows = pd.read_csv(RESULTS / experiment / "summary.csv")["miss_rate_1e-4"].iloc[row]
        for axes, rate in zip(panels, (windows, photos.loc[model, "log_average_miss_rate"])):
            axes.plot(milliseconds, 100 * rate, "s" if is_peer else "o", markersize=9, label=model)
    titles = "INRIA: miss rate at 1e-4 FPPW (%)", "FudanPed: log-average miss rate (%)"
    for axes, title in zip(panels, titles):
        axes.set(title=title, xlabel="ms for a 640x480 frame, at stride 8 and scale step 1.2")
        axes.set(xscale="log", xlim=(1, 300), ylim=(0, 1.15 * axes.get_ylim()[1]))
        axes.grid(which="both", alpha=0.25)
    panels[0].legend()
    write_bytes(RESULTS / "tradeoff.png", figure_files(figure, "tradeoff")["tradeoff.png"])


main()
