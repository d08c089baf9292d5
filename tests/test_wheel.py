import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]


@pytest.mark.install
def test_the_wheel_works_outside_the_checkout_and_writes_nothing_to_its_install(tmp_path, street):
    def call(*words):
        clean = {
            k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "MLFLOW_TRACKING_URI")
        }
        return subprocess.run(
            words, cwd=tmp_path, env=clean, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def installed():
        (package,) = tmp_path.glob("env/lib/*/site-packages/rcov")
        return {path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"}

    call(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", ROOT)
    call(sys.executable, "-m", "venv", "env")
    call(
        "env/bin/pip",
        "install",
        "--quiet",
        "--no-compile",
        "--constraint",
        ROOT / "requirements.txt",
        *tmp_path.glob("dist/*.whl"),
    )
    before = installed()
    Image.fromarray(street).save(tmp_path / "street.png")
    assert "Synthetic" in call(
        "env/bin/rcov", "run", "demo", "--set", "synthetic_people=100", "--set", "levels.count=3"
    )
    for model in ("fast", "accurate", "paper"):
        assert "street.png" in call(
            "env/bin/rcov", "detect", "street.png", "--model", model, "--threshold=0"
        )
    old = ROOT / "tests" / "stored" / "cascade.npz"
    assert "street.png" in call("env/bin/rcov", "detect", "street.png", "--model", old)
    assert installed() == before
