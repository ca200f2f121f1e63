"""Read and sort logs in a child process, while this one loads the gate's compiled code."""

import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Self

from flygate.errors import FlygateError
from flygate.logs.account import Account
from flygate.logs.order import Index, SortedRows
from flygate.logs.read import Logs
from flygate.logs.survey import Survey


class Reading(NamedTuple):
    places: Index
    account: Account
    survey: Survey
    untimed: int
    origin: str


class ReadAhead:
    """Fills `rows`. Where forking is unsafe or gains nothing, `wait` does the work itself."""

    def __init__(self, logs: Logs, rows: SortedRows, clock: float) -> None:
        self._logs = logs
        self._rows = rows
        self._clock = clock
        self._child = 0
        if hasattr(os, "fork") and "numba" not in sys.modules:
            ours, theirs = os.pipe()
            self._child = os.fork()
            os.close(theirs if self._child else ours)
            if not self._child:
                self._serve(theirs)
            self._pipe = os.fdopen(ours, "rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            self._pipe.close()
            os.kill(self._child, signal.SIGKILL)
            os.waitpid(self._child, 0)

    def wait(self, on_progress: Callable[[float], None]) -> Reading:
        if not self._child:
            return self._read(on_progress)
        try:
            while isinstance(message := pickle.load(self._pipe), float):
                on_progress(message)
        except EOFError:
            raise FlygateError("the process that was reading the logs has died") from None
        if not isinstance(message, Reading):
            raise message
        self._rows.index = message.places
        return message

    def _read(self, on_progress: Callable[[float], None]) -> Reading:
        survey = Survey()
        self._logs.on_progress = on_progress
        self._rows.fill(survey.watch(self._logs.batches(clock=self._clock)))
        return Reading(self._rows.index, self._logs.account(), survey, self._logs.untimed, self._logs.own_hosts.origin)

    def _serve(self, descriptor: int) -> None:
        reported = 0.0

        def send(message: Any) -> None:
            pickle.dump(message, pipe)
            pipe.flush()

        def report(share: float) -> None:
            nonlocal reported
            if share > reported + 0.002:  # So few that the pipe never fills.
                reported = share
                send(share)

        try:
            with suppress(BaseException), os.fdopen(descriptor, "wb") as pipe:
                try:
                    send(self._read(report))
                except Exception as error:
                    send(error)
        finally:
            os._exit(0)  # The temporary files and the outputs are the parent's to tidy.
