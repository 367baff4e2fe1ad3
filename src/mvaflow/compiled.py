"""The decorator behind all of the project's numba code."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from hashlib import blake2b
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numpy.typing import ArrayLike, DTypeLike, NDArray

from mvaflow.hooks import private, require_members

CPUDispatcher: Any = private(numba, "core.registry.CPUDispatcher", "compile", "_compilation_chain_init_hook")
FunctionCache: Any = private(
    numba,
    "core.caching.FunctionCache",
    "cache_path",
    "flush",
    "load_overload",
    "save_overload",
    "_load_overload",
    "_index_key",
)
global_compiler_lock = private(numba, "core.compiler_lock.global_compiler_lock")
rtsys = private(numba, "core.runtime.rtsys", "initialize")
# What kernels and their intrinsics use.
private(numba, "core.options.DefaultOptions", "_nrt", "no_cfunc_wrapper", "no_cpython_wrapper")
private(numba, "core.base.BaseContext", "make_array", "get_data_type")
private(numba, "core.codegen.CPUCodegen", "magic_tuple")


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`@kernel` or `@kernel(numba options)`: compile without the GIL, once per installation.

    Division follows NumPy: it gives inf or NaN and never raises, which lets loops vectorise. The machine
    code is kept beside the source, in the user's cache folder if that is read-only, or in NUMBA_CACHE_DIR.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    defaults = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    # Left unset, fastmath would be that of whichever caller is compiled first.
    options = defaults | {"fastmath": False} | options
    if options["fastmath"] or _calls_fastmath(function):
        options["forceinline"] = True
    return _Kernel(function, targetoptions=options)


def _calls_fastmath(function: Callable[..., Any]) -> bool:
    """Whether it reaches a kernel, defined above it, whose rounding is left to the optimiser.

    A caller holds its own copy of each callee, optimised a second time. A call goes to whichever copy the
    process got first, which differs between compiling and loading from the cache. Inlining leaves no call.
    """
    used = (function.__globals__.get(name) for name in _names(function.__code__))
    return any(
        callee.targetoptions["fastmath"] or _calls_fastmath(callee.py_func)
        for callee in used
        if isinstance(callee, _Kernel) and callee.py_func is not function
    )


def read_only(array: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A row-major, read-only view. numba would compile again for each other layout and for writable input."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


class _Kernel(CPUDispatcher):
    _cache: Any

    def _compilation_chain_init_hook(self) -> None:
        """Kernels take NumPy arrays only. numba would import every package that extends it."""

    def compile(self, sig: Any) -> Any:
        # The compiler's own lock comes first, so that threads take both locks in one order.
        with global_compiler_lock, ExitStack() as stack:
            require_members(numba, self, "_cache")
            # With no writable folder numba raises, and each process compiles for itself.
            with suppress(RuntimeError, OSError):
                if not isinstance(self._cache, _Cache):
                    self._cache = _Cache(self.py_func)
                # Of jobs that start together, one compiles and the others load its result. The lock is new
                # each time, since a forked process cannot use its parent's.
                name = f"{self.py_func.__module__}.{self.py_func.__name__}.lock"
                stack.enter_context(FileLock(Path(self._cache.cache_path, name)))
            return super().compile(sig)


class _Cache(FunctionCache):
    """numba watches only a function's own source, though its callees and constants are compiled into it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        digest = blake2b()
        for part in _compiled_in(function, set()):
            digest.update(part)
        self._digest = digest.hexdigest()
        require_members(numba, self, "_cache_file")
        self._cache_file: Any = _KeyedFiles(self._cache_file)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that its compiler needs, which takes longer than most jobs compute.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # A file is cut short, or an earlier version's index names a class that is gone.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs the next process a compilation.
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), self._digest


class _KeyedFiles:
    """Keeps the key with the machine code.

    numba writes its index first, and uses the names of old files again. After a kill or on a full disk, the
    index can therefore point at the code of an earlier version.
    """

    def __init__(self, files: Any) -> None:
        require_members(numba, files, "save", "load", "flush")
        self._files, self.flush = files, files.flush

    def save(self, key: Any, code: Any) -> None:
        self._files.save(key, (key, code))

    def load(self, key: Any) -> Any:
        stored = self._files.load(key)
        return stored[1] if stored and stored[0] == key else None


_LIBRARIES = ("numba", "numpy", "llvmlite")


def _compiled_in(value: Any, seen: set[int]) -> Iterator[bytes]:
    """The code and the constants that `value` reaches, as this process has loaded them."""
    if isinstance(value, CPUDispatcher):
        yield from _compiled_in(tuple(sorted(value.targetoptions.items())), seen)
    if callable(value):
        value = inspect.unwrap(value)
    if isinstance(value, FunctionType) and id(value) not in seen:
        seen.add(id(value))
        yield from _compiled_in((value.__code__, value.__defaults__), seen)
        names = sorted(_names(value.__code__))
        used = [value.__globals__.get(name) for name in names]
        modules = [module for module in used if isinstance(module, ModuleType)]
        used += [vars(module).get(name) for module in modules for name in names]
        for item in used:
            if not (callable(item) and str(getattr(item, "__module__", "")).startswith(_LIBRARIES)):
                yield from _compiled_in(item, seen)
    elif isinstance(value, type) and value.__module__.startswith("mvaflow."):  # It may write an intrinsic.
        yield from _compiled_in(tuple(f for f in vars(value).values() if isinstance(f, FunctionType)), seen)
    elif isinstance(value, CodeType):
        yield value.co_code
        yield from _compiled_in((value.co_names, value.co_consts), seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _compiled_in(item, seen)
    elif isinstance(value, set | frozenset):  # Their order differs from one process to the next.
        yield repr(sorted(map(repr, value))).encode()
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype):
        yield repr(value).encode()


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
