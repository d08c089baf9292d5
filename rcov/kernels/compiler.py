"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps
from numba.extending import intrinsic
from platformdirs import user_cache_path


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _cache_folder() -> Path:
    """A folder for this exact source: Numba alone misses a changed callee in another file."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    root = Path(numba.config.CACHE_DIR or user_cache_path("rcov") / "kernels")  # type: ignore[attr-defined]
    return root / _digest(source).hex()[:16]


CACHE = _cache_folder()


class _Cache(NullCache):
    """A file for each signature and processor, which starts with its own checksum.

    Numba's cache raises on a full disk, and hands damaged code to LLVM, which aborts.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = repr((signature, codegen.magic_tuple(), numba.__version__, sys.version))
        return CACHE / f"{self._name}-{_digest(key.encode()).hex()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            content = self._path(signature, context.codegen()).read_bytes()
            if _digest(content[32:]) == content[:32]:
                return CompileResult._rebuild(context, *pickle.loads(content[32:]))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        content, draft = dumps(compiled._reduce()), CACHE / uuid4().hex
        with suppress(OSError):
            CACHE.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(_digest(content) + content)
                draft.replace(self._path(signature, compiled.codegen))
            finally:
                draft.unlink(missing_ok=True)


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        compiled: Any = numba.njit(error_model="numpy", **options)(function)
        compiled._cache = _Cache(f"{function.__module__}.{function.__qualname__}")
        return compiled

    return decorate


# A `kernel` cannot allocate. In return, passing it an array costs no atomic reference count.
kernel = _compiler(_nrt=False, nogil=True)
allocating_kernel = _compiler(_nrt=True, nogil=True)
# This one may add in any order, which lets LLVM vectorise its loops over plain numbers.
REORDERING = {"reassoc", "contract"}
reordering_kernel = _compiler(_nrt=False, nogil=True, fastmath=REORDERING)
# This one keeps the GIL, since winning it back would take longer than its work.
brief_kernel = _compiler(_nrt=False, nogil=False)


def specialised(*key: object) -> Callable[[Callable[..., Any]], Any]:
    """A `kernel` that closes over a formula. `key` must say all that it closes over."""

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ = f"{function.__name__}_{_digest(repr(key).encode()).hex()[:16]}"
        return kernel(function)

    return decorate


class Indirect:
    """Kernels of one signature, which a kernel compiled once calls as `call(address, arguments)`.

    So a new formula compiles only its own few lines.
    """

    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

        def lower(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> Any:
            kind = context.call_conv.get_function_type(types.none, arguments)
            function = builder.inttoptr(values[0], kind.as_pointer())
            given = cgutils.unpack_tuple(builder, values[1])
            context.call_conv.call_function(builder, function, types.none, arguments, given)
            return context.get_dummy_value()

        def call(context: Any, address: Any, given: Any) -> Any:
            return types.none(types.int64, types.Tuple(arguments)), lower

        self.call: Any = intrinsic(call)

    def address(self, compiled: Any) -> int:
        """It holds for this process only."""
        if self._arguments not in compiled.overloads:
            compiled.compile(self._arguments)
        result = compiled.overloads[self._arguments]
        return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def hold_across_forks(lock: Any) -> None:
    """A child would wait for ever for a lock that another thread held at the fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )


hold_across_forks(global_compiler_lock)
