import shutil
from pathlib import Path

import pandas as pd
import pytest

from rcov import load_results
from rcov.errors import InputError
from rcov.reports.claims import claims_table
from rcov.reports.comparison import write_comparison
from rcov.reports.rates import rows_of
from rcov.reports.text import latex_table
from rcov.reports.windows import headline

RESULTS = Path(__file__).parents[2] / "results"


def test_folders_are_paired_on_the_same_draws(tmp_path):
    twin = shutil.copytree(RESULTS / "fast", tmp_path / "twin")
    for _ in range(2):
        write_comparison([RESULTS / "fast", twin, RESULTS / "accurate"], out := tmp_path / "out")
    gaps = pd.read_csv(out / "differences.csv").query("fppw == 1e-4").set_index(["method", "minus"])
    assert gaps.loc["twin: log-cholesky", "fast: log-cholesky"].tolist() == [1e-4, 0, 0, 0]
    fast, accurate = (pd.read_csv(RESULTS / n / "summary.csv") for n in ("fast", "accurate"))
    expected = accurate["miss_rate_1e-4"][0] - fast["miss_rate_1e-4"][0]
    assert gaps["difference"].iloc[-1] == pytest.approx(expected, abs=1e-6)
    starts = [(out / f"det.{form}").read_bytes()[:5] for form in ("pdf", "svg", "png")]
    assert starts == [b"%PDF-", b"<?xml", b"\x89PNG\r"]
    assert not (out / "earlier").exists()


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("inria-ideas", "different test sets"),
        ("inria-18x36", "different test"),
        ("eth80", "no DET"),
    ],
)
def test_folders_that_cannot_be_paired_are_refused(other, message, tmp_path):
    with pytest.raises(InputError, match=message):
        write_comparison([RESULTS / "fast", RESULTS / other], tmp_path)
    assert not any(tmp_path.iterdir())


def test_names_stay_text_in_latex():
    row = latex_table([{"Method": r"[50%_&\input{x}$"}]).splitlines()[4]
    assert row == r"{[}50\%\_\&\textbackslash{}input\{x\}\$ \\"


def test_shifted_thresholds_are_marked_and_claims_follow_the_records():
    results = load_results(RESULTS / "inria")
    ours, *_ = rows = rows_of(results)
    last = ours.evidence[0].level_points()[0][-1]
    marks = ["†" in headline([ours])[0][f"Miss % at 1e-{k}"] for k in (3, 4, 5)]
    assert marks == [10.0**-k < last for k in (3, 4, 5)]
    ours.records[0].steps[3]["capped"], ours.records[0].steps[-1]["pool"] = True, 9000
    claims = {claim["Claim"][:14]: claim for claim in claims_table(results, rows)}
    assert claims["Levels that ke"]["Holds"] == claims["Negatives left"]["Holds"] == "no"
    assert claims["FPPW after lev"]["Measured"].startswith(f"{last:.1e} (")
    assert claims["Daimler: FPPW "]["Measured"] == "unmeasured"
