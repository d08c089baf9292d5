import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import naive
import numpy as np
import pytest

import rcov
from rcov import spd
from rcov.kernels import threads
from rcov.kernels.threads import thread_map

PROBE = "from rcov.kernels import compiler, resample; print(compiler.CACHE)"
CROP = """import numpy as np; from rcov.kernels.resample import crop
crop(np.full((1, 2, 2), 7, "u1"), 0, 0, out := np.empty((1, 3, 3), "u1"))
print(out.sum(), sum(crop.stats.cache_hits.values()))"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))\n"


def python(code, cwd=None, **environment):
    command, env = [sys.executable, "-c", code], os.environ | environment
    return subprocess.run(
        command, cwd=cwd, env=env, check=True, capture_output=True, text=True
    ).stdout


def test_thread_map_keeps_order_nests_and_raises():
    assert thread_map(lambda i: sum(thread_map(abs, range(i))), range(9)) == [
        sum(range(i)) for i in range(9)
    ]
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda i: 1 / i, range(-50, 50))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_calls_from_several_threads_and_after_a_fork_agree(rng):
    x = naive.random_spd(rng, 5000, 5)
    expected = spd.logm(x)
    with ThreadPoolExecutor(4) as pool:
        assert all((each == expected).all() for each in pool.map(spd.logm, [x] * 8))
    with multiprocessing.get_context("fork").Pool(1) as child:
        np.testing.assert_array_equal(child.apply_async(spd.logm, (x,)).get(60), expected)


def test_any_change_to_a_kernel_file_gets_a_new_cache(tmp_path):
    shutil.copytree(Path(rcov.__file__).parent / "kernels", tmp_path / "rcov" / "kernels")
    (tmp_path / "rcov" / "__init__.py").touch()
    before = python(PROBE, tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    with (tmp_path / "rcov" / "kernels" / "tracing.py").open("a") as source:
        source.write("\n")
    assert python(PROBE, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) != before


def test_a_missing_full_or_damaged_cache_only_costs_a_compile(tmp_path):
    def total_and_hits(code=CROP, cache=tmp_path):
        return python(code, NUMBA_CACHE_DIR=str(cache), PYTHONDONTWRITEBYTECODE="1").split()

    assert total_and_hits(cache=os.devnull) == total_and_hits(FULL_DISK + CROP) == ["63", "0"]
    assert list(tmp_path.glob("*/*")) == []
    assert [total_and_hits(), total_and_hits()] == [["63", "0"], ["63", "1"]]
    (stored,) = tmp_path.glob("*/*")
    stored.write_bytes(stored.read_bytes()[:500] + bytes(500) + stored.read_bytes()[1000:])
    assert [total_and_hits(), total_and_hits()] == [["63", "0"], ["63", "1"]]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_limits_blas_leaves_the_child_free(rng):
    x, inside = naive.random_spd(rng, 4, 30), threading.Event()
    expected = spd.distance(x, x[0])

    def hold():
        with threads.serial_blas(), threads._blas_lock:
            inside.set()
            time.sleep(0.3)

    threading.Thread(target=hold).start()
    inside.wait()
    with multiprocessing.get_context("fork").Pool(1) as child:
        np.testing.assert_allclose(child.apply_async(spd.distance, (x, x[0])).get(30), expected)


def test_importing_rcov_loads_nothing_heavy():
    assert (
        python("import rcov, sys; print({'numpy', 'numba', 'mlflow'} & set(sys.modules))").strip()
        == "set()"
    )
