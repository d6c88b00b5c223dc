"""Threads that run GIL-free kernels side by side."""

import threading
import weakref
from collections.abc import Callable
from itertools import accumulate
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
        self._shares = [1.0] * size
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

    def run_strips(self, job: Callable[[int, tuple[int, int]], None], height: int) -> None:
        """Call `job(thread, (first row, stop row))` on each thread, to cover `height` rows.

        Sky is quicker than ground, so the strips follow how long each took the last time.
        """
        whole = sum(self._shares)
        ends = [round(height * end / whole) for end in accumulate(self._shares, initial=0.0)]
        seconds = [0.0] * self.size

        def timed(index: int) -> None:
            start = perf_counter()
            job(index, (ends[index], ends[index + 1]))
            seconds[index] = perf_counter() - start

        self.run(timed, self.size)
        mean = sum(seconds) / self.size
        self._shares = [
            min(max(share * (mean / taken) ** 0.25, 0.4), 1.6)
            for share, taken in zip(self._shares, seconds, strict=True)
        ]
