"""The threads that run a WSGI app, and how they wait for a visitor without keeping other visitors out."""

import asyncio
import concurrent.futures
import contextvars
from collections.abc import Awaitable, Callable
from typing import TypeVar

TURNS = 32  # Requests that the app works on at once.
SLOW_SECONDS = 0.1  # A request that has waited this long in all for its visitor gives its turn to the next.
MAX_SLOW = 480  # Threads for such requests. For one more, the one that has been stalled longest is broken off.

Result = TypeVar("Result")


class Threads:
    """Only the event loop touches it."""

    def __init__(self) -> None:
        self._pool = concurrent.futures.ThreadPoolExecutor(TURNS + MAX_SLOW, "WSGI")
        self._turns = asyncio.Semaphore(TURNS)
        self._slow: dict[Job, None] = {}  # In the order in which their visitors last moved.

    async def run(self, work: Callable[["Job"], None]) -> None:
        job = Job(self)
        await self._turns.acquire()
        try:
            await job.loop.run_in_executor(self._pool, contextvars.copy_context().run, work, job)
        finally:
            job.break_off()  # After a cancellation, the thread is still running.
            self._slow.pop(job, None)
            self._end_turn(job)

    def note_slow(self, job: "Job") -> None:
        """It never takes a turn again, since it may hold a lock for which all those with a turn are waiting."""
        if not job.has_turn:
            return
        if len(self._slow) >= MAX_SLOW:
            stalled_longest = next(iter(self._slow))
            del self._slow[stalled_longest]
            stalled_longest.break_off()
        self._slow[job] = None
        self._end_turn(job)

    def note_progress(self, job: "Job") -> None:
        if job in self._slow:
            self._slow[job] = self._slow.pop(job)

    def _end_turn(self, job: "Job") -> None:
        if job.has_turn:
            job.has_turn = False
            self._turns.release()


class VisitorGone(ConnectionResetError):
    """Raised in the app's thread when it reads or writes in vain."""


class Job:
    """One request in its thread."""

    def __init__(self, threads: Threads) -> None:
        self.loop = asyncio.get_running_loop()
        self.has_turn = True
        self._threads = threads
        self._seconds_waited = 0.0
        self._is_broken_off = False
        self._waiting: asyncio.Task[object] | None = None

    def wait_for(self, step: Callable[[], Awaitable[Result]]) -> Result:
        """From the thread: run a read or a write in the event loop."""
        if not self._is_broken_off:
            try:
                return asyncio.run_coroutine_threadsafe(self._timed(step), self.loop).result()
            except concurrent.futures.CancelledError:
                pass
        raise VisitorGone("the request was broken off")

    def break_off(self) -> None:
        self._is_broken_off = True
        if self._waiting:
            self._waiting.cancel()

    async def _timed(self, step: Callable[[], Awaitable[Result]]) -> Result:
        if self._is_broken_off:
            raise asyncio.CancelledError
        began = self.loop.time()
        alarm = self.loop.call_later(SLOW_SECONDS - self._seconds_waited, self._threads.note_slow, self)
        self._waiting = asyncio.current_task()
        try:
            return await step()
        finally:
            self._waiting = None
            alarm.cancel()
            self._seconds_waited += self.loop.time() - began
            self._threads.note_progress(self)
