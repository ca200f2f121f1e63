"""The thread that syncs a gate, and what becomes of it at a fork, under gevent, and at exit."""

import atexit
import contextlib
import importlib
import logging
import os
import sys
import threading
import weakref
from typing import Any, Protocol

from flygate.errors import StorageError
from flygate.gate import tuning

logger = logging.getLogger("flygate")


class Worker(Protocol):
    lock: threading.RLock
    stopped: threading.Event

    @property
    def state_lock(self) -> threading.RLock: ...
    def tick(self) -> None: ...
    def renew(self) -> None: ...
    def after_fork(self) -> None: ...
    def before_exit(self) -> None: ...


_runners: "weakref.WeakKeyDictionary[Worker, Any]" = weakref.WeakKeyDictionary()  # Each one's thread or greenlet.
_forking = threading.Lock()
_held_for_fork: list[Worker] = []
_stopped_for_gevent: list[Worker] = []


def start(worker: Worker) -> None:
    _watch_gevent()
    arguments = weakref.ref(worker), worker.stopped
    if _threads_are_greenlets():  # Starting a Thread would switch greenlets, perhaps in the middle of a fork.
        _runners[worker] = sys.modules["gevent"].spawn(_run, *arguments)
    else:
        _runners[worker] = threading.Thread(target=_run, args=arguments, name="flygate", daemon=True)
        _runners[worker].start()


def _run(reference: "weakref.ref[Worker]", stopped: threading.Event) -> None:
    """Holds the worker only while it works, so that a dropped gate takes its thread with it."""
    pause = tuning.SYNC_EVERY
    while not stopped.wait(pause) and (worker := reference()):
        try:
            with worker.lock:
                if not stopped.is_set():
                    worker.tick()
            pause = tuning.SYNC_EVERY
        except StorageError:
            pause = tuning.SYNC_RETRY
        except Exception:
            logger.exception("Learning failed.")
            pause = tuning.SYNC_RETRY_AFTER_A_BUG
        del worker


def _active() -> list[Worker]:
    return [worker for worker in list(_runners) if not worker.stopped.is_set()]


def _threads_are_greenlets() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return bool(monkey and monkey.is_module_patched("threading"))


def _watch_gevent() -> None:
    """With `--preload`, gunicorn makes the gate first and lets gevent patch the standard library afterwards."""
    if "gevent" in sys.modules:
        subscribers = importlib.import_module("gevent.events").subscribers
        if _on_gevent_event not in subscribers:
            subscribers.append(_on_gevent_event)


def _on_gevent_event(event: object) -> None:
    """A real thread cannot share sockets and locks with greenlets, so a greenlet takes over from it."""
    events = sys.modules["gevent.events"]
    if isinstance(event, events.GeventWillPatchAllEvent) and not _threads_are_greenlets():
        for worker in _active():
            worker.stopped.set()
            _runners[worker].join()
            _stopped_for_gevent.append(worker)
    elif isinstance(event, events.GeventDidPatchAllEvent):
        while _stopped_for_gevent:
            worker = _stopped_for_gevent.pop()
            worker.renew()
            start(worker)


def _before_fork() -> None:
    """A child must not inherit what is half changed. This lock is never held while storage is awaited."""
    _forking.acquire()
    for worker in _active():
        worker.state_lock.acquire()
        _held_for_fork.append(worker)


def _in_parent() -> None:
    while _held_for_fork:
        _held_for_fork.pop().state_lock.release()
    _forking.release()


def _in_child() -> None:
    """No thread survives a fork, so the child starts its own. A greenlet would, and would use the parent's socket."""
    _forking.release()
    while _held_for_fork:
        worker = _held_for_fork.pop()
        if not isinstance(_runners[worker], threading.Thread):
            _runners[worker].kill(block=False)
        worker.after_fork()
        start(worker)


@atexit.register
def _at_exit() -> None:
    for worker in _active():
        with contextlib.suppress(StorageError):
            worker.before_exit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
