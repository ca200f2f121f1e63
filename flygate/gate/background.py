"""The thread that syncs a keeper, and what becomes of it at a fork and at exit."""

import atexit
import contextlib
import logging
import os
import threading
import weakref
from typing import Protocol

from flygate.errors import StorageError

TICK = 0.2
RETRY_AFTER = 0.6

logger = logging.getLogger("flygate")


class Kept(Protocol):
    lock: threading.RLock
    stopped: threading.Event

    def tick(self) -> None: ...
    def after_fork(self) -> None: ...
    def before_exit(self) -> None: ...


_running: "weakref.WeakSet[Kept]" = weakref.WeakSet()
_paused: list[Kept] = []
_forking = threading.Lock()


def start(keeper: Kept) -> None:
    _running.add(keeper)
    threading.Thread(target=_run, args=(weakref.ref(keeper), keeper.stopped), name="flygate", daemon=True).start()


def _run(reference: "weakref.ref[Kept]", stopped: threading.Event) -> None:
    """Holds the keeper only while it works, so that a dropped gate takes its thread with it."""
    pause = TICK
    while not stopped.wait(pause) and (keeper := reference()):
        try:
            with keeper.lock:
                if not stopped.is_set():
                    keeper.tick()
            pause = TICK
        except StorageError:
            pause = RETRY_AFTER
        except Exception:
            logger.exception("Learning failed.")
            pause = 10 * RETRY_AFTER
        del keeper


def _active() -> list[Kept]:
    return [keeper for keeper in list(_running) if not keeper.stopped.is_set()]


def _before_fork() -> None:
    """A child must not inherit a mind that is half changed, or a store in use."""
    _forking.acquire()
    for keeper in _active():
        keeper.lock.acquire()
        _paused.append(keeper)


def _in_parent() -> None:
    while _paused:
        _paused.pop().lock.release()
    _forking.release()


def _in_child() -> None:
    """Threads do not survive a fork, so the child starts its own."""
    _forking.release()
    while _paused:
        _paused.pop().after_fork()


@atexit.register
def _at_exit() -> None:
    for keeper in _active():
        with contextlib.suppress(StorageError):
            keeper.before_exit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
