"""Makes a kernel's machine code, or loads it from numba's cache."""

import contextlib
import functools
import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numba

from flygate.jit.fingerprint import fingerprint

# The newest numba that `shortcuts.py` was tested with. A newer one runs without them, and starts more slowly.
SHORTCUTS_UP_TO = (0, 68)
HEAD_START = 0.5  # Seconds. The worker that has compiled one kernel has the steps for the next, so it should go on.

OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
STEP_OPTIONS = dict(OPTIONS)

_takes_shortcuts = numba.version_info.short <= SHORTCUTS_UP_TO
if _takes_shortcuts:
    from flygate.jit import shortcuts

    STEP_OPTIONS["pipeline_class"] = shortcuts.StepCompiler

_dispatchers: list[Any] = []  # A dispatcher owns its machine code.
_lock = threading.RLock()


@functools.cache
def compile_for(function: Callable[..., Any], signature: tuple[Any, ...], nogil: bool) -> Any:
    """The machine code for these types of arguments, as a built-in function.

    numba's manual leaves out the dispatcher's `compile` and `stats`. Through the dispatcher itself, a call with two
    strings takes 2.5 µs, not 0.09.
    """
    # numba names a cache's files after the function, so code that is made from anything else gets other files.
    function.__qualname__ = f"{function.__name__}_{fingerprint(function)}"
    with _lock, _compiler_on(), _collector_off():
        dispatcher = _new_dispatcher(function, nogil)
        _dispatchers.append(dispatcher)
        with _turn_at(dispatcher.stats.cache_path) as waited:
            compiled = dispatcher.compile(signature)
    if dispatcher.stats.cache_hits:
        time.sleep(min(waited, HEAD_START))
    else:
        gc.collect(0)  # A command starts with the collector off, and would keep all of the compiler's garbage.
    return compiled


def _new_dispatcher(function: Callable[..., Any], nogil: bool) -> Any:
    try:
        dispatcher = numba.njit(cache=True, nogil=nogil, **OPTIONS)(function)
    except RuntimeError:  # A read-only install has nowhere to keep machine code.
        return numba.njit(nogil=nogil, **OPTIONS)(function)
    if _takes_shortcuts:
        shortcuts.load_quickly(dispatcher)
    return dispatcher


@contextlib.contextmanager
def _compiler_on() -> Iterator[None]:
    """Vector code has no Python form, so NUMBA_DISABLE_JIT holds for the host's own functions only."""
    was_disabled = numba.config.DISABLE_JIT
    numba.config.DISABLE_JIT = False
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = was_disabled


@contextlib.contextmanager
def _collector_off() -> Iterator[None]:
    """Collections would take a tenth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def _turn_at(cache: str | None) -> Iterator[float]:
    """Of workers that start together one compiles, and the others wait and load its work. Gives the seconds waited."""
    start = time.monotonic()
    with contextlib.ExitStack() as held:
        if cache and sys.platform != "win32":
            import fcntl

            with contextlib.suppress(OSError):  # Not every file system has locks.
                folder = os.open(cache, os.O_RDONLY)
                held.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
                held.callback(fcntl.flock, folder, fcntl.LOCK_UN)  # A child that was forked meanwhile would keep it.
        yield time.monotonic() - start
