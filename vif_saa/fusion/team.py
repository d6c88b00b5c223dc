"""Threads that run GIL-free kernels side by side."""

import threading
import weakref
from collections.abc import Callable
from itertools import accumulate, pairwise
from queue import SimpleQueue
from time import perf_counter

Job = Callable[[int], None]


def _serve(jobs: "SimpleQueue[tuple[Job, int] | None]", results: SimpleQueue) -> None:
    while task := jobs.get():
        try:
            task[0](task[1])
        except Exception as error:
            results.put(error)
        else:
            results.put(None)
        del task  # an idle thread must not keep its team's owner alive


class Team:
    """The calling thread and `size - 1` others, which end when the team is collected.

    A hand-over through two simple queues costs a fraction of a ThreadPoolExecutor's futures.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._jobs: SimpleQueue[tuple[Job, int] | None] = SimpleQueue()
        self._results: SimpleQueue[Exception | None] = SimpleQueue()
        self._pending = 0
        for _ in range(size - 1):
            threading.Thread(target=_serve, args=(self._jobs, self._results), daemon=True).start()
            weakref.finalize(self, self._jobs.put, None)

    def run(self, job: Job, count: int) -> None:
        """Call `job(0)` to `job(count - 1)` and wait for all of them."""
        own = count if self.size == 1 else 1
        for index in range(own, count):
            self._jobs.put((job, index))
            self._pending += 1
        try:
            for index in range(own):
                job(index)
        finally:
            errors = []
            while self._pending:
                errors.append(self._results.get())
                self._pending -= 1
        for error in filter(None, errors):
            raise error


class Strips:
    """A strip of rows for each thread of a team. They start on multiples of `step`.

    Sky is quicker than ground and a thread takes time to wake, so the strips follow when each
    thread finished in the frames before.
    """

    def __init__(self, team: Team, height: int, step: int = 1) -> None:
        self._team, self._height, self._step = team, height, step
        self._shares, self._seconds = [1.0] * team.size, [1.0] * team.size
        self.balance()

    def run(self, job: Callable[[int, tuple[int, int]], None]) -> None:
        """Call `job(thread, (first row, stop row))` on each thread."""

        def timed(index: int) -> None:
            job(index, self._bounds[index])
            self._seconds[index] += perf_counter() - start

        start = perf_counter()
        self._team.run(timed, self._team.size)

    def balance(self) -> None:
        """Move the strips by the runs since the last call."""
        mean = sum(self._seconds) / len(self._seconds)
        self._shares = [
            min(max(share * (mean / taken) ** 0.15, 0.4), 1.6)
            for share, taken in zip(self._shares, self._seconds, strict=True)
        ]
        self._seconds = [1e-6] * len(self._shares)
        steps = -(-self._height // self._step) / sum(self._shares)
        ends = (self._step * round(steps * end) for end in accumulate(self._shares, initial=0.0))
        self._bounds = list(pairwise(min(end, self._height) for end in ends))
