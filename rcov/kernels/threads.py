"""One thread pool for all kernels. NUMBA_NUM_THREADS sets its size.

Kernels release the GIL, so plain threads serve. Numba's own threading layers abort after a fork
or on concurrent calls.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from math import prod
from typing import Any, TypeVar

import numba
import numpy as np

from rcov.kernels.compiler import hold_across_forks

COUNT: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
Item = TypeVar("Item")
Result = TypeVar("Result")
_local = threading.local()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(COUNT, thread_name_prefix="rcov")


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`[function(item) for item in items]` on all cores. A nested call stays on its thread."""
    jobs = list(items)
    if min(len(jobs), COUNT) < 2 or getattr(_local, "busy", False):
        return [function(job) for job in jobs]
    results: list[Any] = [None] * len(jobs)
    waiting = iter(range(len(jobs)))

    def work() -> None:
        _local.busy = True
        try:
            for index in waiting:
                results[index] = function(jobs[index])
        finally:
            _local.busy = False
            list(waiting)  # after an error, leave the other threads nothing to start

    helpers = [_pool().submit(work) for _ in range(min(len(jobs), COUNT) - 1)]
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def spans(count: int, size: int) -> list[slice]:
    """Slices of at most `size` that cover `range(count)`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_blas_lock = threading.Lock()
_blas_users: list[int] = []  # a thread's id for each time that it has entered `serial_blas`
_blas_limit: list[Any] = []  # while there are users, what restores the thread count


def _restore_unused_blas() -> None:
    if _blas_limit and not _blas_users:
        _blas_limit.pop().restore_original_limits()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread while the pool has the cores. The last to leave restores it."""
    with _blas_lock:
        if not _blas_limit:
            _blas_limit.append(_blas().limit(limits=1, user_api="blas"))
        _blas_users.append(threading.get_ident())
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users.remove(threading.get_ident())
            _restore_unused_blas()


def _forget_other_threads() -> None:
    """Only the thread that forked lives on in the child."""
    _pool.cache_clear()
    _blas_users[:] = [user for user in _blas_users if user == threading.get_ident()]
    _restore_unused_blas()


hold_across_forks(_blas_lock)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


def aligned(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """An uninitialised array that is aligned for vectors of either precision."""
    size = prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 128, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 128)


def scratch(name: str, shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """This thread's reusable buffer of that name. Fresh pages cost more than most kernels."""
    buffers = vars(_local)
    try:
        return np.ndarray(shape, dtype, buffers[name])
    except (KeyError, TypeError):  # there is none yet, or it is too small
        buffers[name] = aligned(shape, dtype)
        return buffers[name]
