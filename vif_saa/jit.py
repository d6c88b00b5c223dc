"""Numba decorators for every kernel of the package.

Kernels are serial and release the GIL, because two threads that enter `parallel=True` kernels can
abort the process. Numba's own `cache=True` cannot read from a read-only folder, fails at import
where nothing is writable, and misses edits to helpers in other files; the cache here does none of
that.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import caching

from vif_saa.resources import user_cache

Function = TypeVar("Function", bound=Callable[..., Any])

_njit: Any = numba.njit
# Fused multiply-add only: NaN checks keep working, and results do not depend on vector width.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz"}}


def cache_folder() -> Path:
    """Return the folder that holds compiled kernels."""
    return Path(os.environ.get("VIF_SAA_CACHE") or user_cache(), "kernels")


@functools.cache
def _digest(source: Path) -> str:
    """Hash a kernel's file with every package file that it imports, directly or not."""
    files = [source]
    for file in files:
        for line in file.read_text(encoding="utf-8").splitlines():
            if line.startswith("from vif_saa."):
                imported = Path(__file__).parent.joinpath(*line.split()[1].split(".")[1:])
                imported = imported.with_suffix(".py")
                if imported.exists() and imported not in files:
                    files.append(imported)
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def compiled_mark(function: Callable[..., Any]) -> Path:
    """Return a file that can say that the kernels which `function` runs are in the cache."""
    source = _digest(Path(inspect.getfile(function)))
    python = sys.implementation.cache_tag
    return cache_folder() / f"{source}-{python}-{numba.__version__}-{get_host_cpu_name()}"


class _Locator(caching._CacheLocator):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._py_file = inspect.getfile(function)
        self._line = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "_Locator":
        return cls(py_func)

    def get_cache_path(self) -> str:
        return str(cache_folder() / self.get_source_stamp())

    def get_source_stamp(self) -> str:
        return _digest(Path(self._py_file))

    def get_disambiguator(self) -> str:
        return str(self._line)


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes: Any = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unreadable, or cut short by a power loss: compile again
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):  # read-only, full or damaged: the kernel still runs
            super().save_overload(sig, data)


def _cached(function: Function, **options: Any) -> Function:
    dispatcher = _njit(**_OPTIONS, **options)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call and keep the machine code on disk."""
    return _cached(function)


def vector_kernel(function: Function) -> Function:
    """A `kernel` that cannot allocate, and so spends nothing on counting references."""
    return _cached(function, _nrt=False)


def stage_kernel(function: Function) -> Function:
    """A `vector_kernel` that only Python calls, on every frame and always with the same types.

    Only the first call has its types looked up: Numba 0.57 leaks memory when it does that for
    large tuples.
    """
    dispatcher: Any = vector_kernel(function)
    compiled: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not compiled:
            compiled.append(dispatcher.compile(tuple(map(numba.typeof, arguments))))
        return compiled[0](*arguments)

    return cast(Function, functools.wraps(function)(call))


def vector_helper(function: Function) -> Function:
    """A part of a `vector_kernel`. It may take and return vectors, and LLVM inlines it."""
    options = dict.fromkeys(("forceinline", "no_cpython_wrapper", "no_cfunc_wrapper"), True)
    return cast(Function, _njit(**(_OPTIONS | options | {"_nrt": False}))(function))


def helper(function: Function) -> Function:
    """Mark a small function that kernels call and that is inlined into them."""
    return cast(Function, _njit(**(_OPTIONS | {"inline": "always"}))(function))
