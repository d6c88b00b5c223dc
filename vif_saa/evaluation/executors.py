"""Run independent jobs on local processes or on a Dask cluster, through one interface."""

import argparse
import contextlib
import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from vif_saa.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_WINDOW = 1024  # jobs submitted at a time


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add `--jobs` and `--cluster`, the keywords of `run_all`."""
    parser.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="Local processes (default: one for each core)"
    )
    parser.add_argument(
        "--cluster",
        metavar="ADDRESS",
        help="Run on this Dask scheduler; its workers need vif_saa and the same file paths",
    )


def run_all(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Iterator[tuple[Item, Result]]:
    """Yield `(item, function(item))` as each finishes; a job's exception is raised here.

    The function and the items must pickle, and paths in them must be absolute. A single job, or a
    single item, runs in this process. Leaving the loop early stops the rest.
    """
    items = list(items)
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}; it must be 1 or more")
    workers = min(jobs or _cores(), len(items))
    if not items or (workers == 1 and not cluster):
        yield from ((item, function(item)) for item in items)
        return
    with _cluster(cluster) if cluster else _processes(workers) as executor:
        waiting = iter(items)
        running: dict[futures.Future, Item] = {}
        while True:
            for item in itertools.islice(waiting, _WINDOW - len(running)):
                running[executor.submit(function, item)] = item
            if not running:
                return
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def _processes(workers: int) -> Iterator[futures.Executor]:
    # Libraries size their thread pools at import, which in a worker precedes the initializer.
    added = {name: "1" for name in _ONE_THREAD if name not in os.environ}
    os.environ.update(added)
    others = set(multiprocessing.active_children())
    pool = futures.ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield pool
    except BaseException as error:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        if isinstance(error, BrokenProcessPool):
            raise OSError("a worker died, perhaps for lack of memory; lower --jobs") from error
        raise
    finally:
        pool.shutdown()
        for name in added:
            del os.environ[name]


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[futures.Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--cluster needs Dask; pip install 'vif_saa[dask]'") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}; give the address that `dask scheduler` prints"
        ) from error
    with client:
        yield client.get_executor(pure=False)
