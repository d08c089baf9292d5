import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import naive
import numpy as np
import pytest

import rcov
from rcov import spd
from rcov.kernels.threads import thread_map

PROBE = "from rcov.kernels import compiler, resample; print(compiler._CACHE)"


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


def test_kernels_import_with_nowhere_to_cache():
    assert python(PROBE, NUMBA_CACHE_DIR=os.devnull).strip() == "None"


def test_importing_rcov_loads_nothing_heavy():
    assert (
        python("import rcov, sys; print({'numpy', 'numba', 'mlflow'} & set(sys.modules))").strip()
        == "set()"
    )
