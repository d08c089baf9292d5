"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path


def _cache_folder() -> Path | None:
    """A folder for this exact source: Numba alone misses a changed callee in another file."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    root = Path(numba.config.CACHE_DIR or user_cache_path("rcov") / "kernels")  # type: ignore[attr-defined]
    folder = root / hashlib.sha256(source).hexdigest()[:16]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


_CACHE = _cache_folder()


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        config: Any = numba.config
        theirs, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE)
        try:
            jit = numba.njit(error_model="numpy", cache=bool(_CACHE), **options)
            return jit(function)
        finally:
            config.CACHE_DIR = theirs

    return decorate


# A `kernel` cannot allocate. In return, passing it an array costs no atomic reference count.
kernel = _compiler(_nrt=False, nogil=True)
allocating_kernel = _compiler(_nrt=True, nogil=True)
# This one keeps the GIL, since winning it back would take longer than its work.
brief_kernel = _compiler(_nrt=False, nogil=False)
