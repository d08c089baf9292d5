"""Whole processes: imports, first calls and commands, with their peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.detection import frames
from benchmarks.timing import Row

# A child inherits its parent's peak, so a small process stands between this one and the command.
LAUNCH = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
FIRST_CALL = "import numpy; from {} import {} as m; m.logm(numpy.eye({}))"


def _process(folder: str, *words: str, **environment: str) -> tuple[float, str]:
    began, env = time.perf_counter(), os.environ | environment | {"MLFLOW_TRACKING_URI": ""}
    command = [sys.executable, "-c", LAUNCH, sys.executable, *words]
    peak = int(
        subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.PIPE).stdout
    )
    return (
        time.perf_counter() - began,
        f"peak {peak / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB",
    )


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:

        def timed(name: str, size: str, *words: str, peer: str = "") -> Row:
            seconds, note = _process(folder, *words, NUMBA_CACHE_DIR=f"{folder}/kernels")
            return Row(
                name,
                size,
                seconds,
                "pyRiemann" * bool(peer),
                _process(folder, "-c", peer)[0] if peer else None,
                note,
            )

        def command(name: str, size: str, words: str) -> Row:
            return timed(f"rcov {name}", size, "-m", "rcov", *words.split())

        yield timed("import rcov", "", "-c", "import rcov", peer="import pyriemann")
        yield timed("first logm", "cold cache", "-c", FIRST_CALL.format("rcov", "spd", 4))
        theirs = FIRST_CALL.format("pyriemann.geometry", "base", 7)
        yield timed(
            "first logm",
            "warm cache, new d",
            "-c",
            FIRST_CALL.format("rcov", "spd", 7),
            peer=theirs,
        )
        yield command("run demo", "cold cache", "run demo")
        yield command("report", "demo", "report results/demo")
        for height, width in ((480, 640), (1265, 1897), (4000, 6000)):
            images, source = frames(height, width, 1)
            Image.fromarray(images[0]).convert("RGB").save(
                Path(folder) / f"{width}.jpg", quality=95
            )
            if height == 480:
                yield command("detect", "640x480, cold cache", "detect 640.jpg")
            yield command("detect", f"{width}x{height} {source}", f"detect {width}.jpg")
        yield command(
            "detect --model accurate", f"6000x4000 {source}", "detect 6000.jpg --model accurate"
        )
        for count in (10, 100, 1000):
            (photos := Path(folder) / f"photos{count}").mkdir()
            for index, image in enumerate(frames(480, 640, count)[0]):
                Image.fromarray(image).save(photos / f"{index}.jpg")
                (photos / f"{index}.txt").write_text(
                    "0 0.211 0.556 0.062 0.2\n0 0.68 0.556 0.062 0.2\n" * (index < 10)
                )
            size = f"{count} photos"
            yield command("train", size, f"train --images {photos} --out {photos}-model")
            yield command("evaluate", size, f"evaluate {photos}")
