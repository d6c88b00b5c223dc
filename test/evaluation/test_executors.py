import math
import multiprocessing
import os
import socket

import pytest

from vif_saa import InputError
from vif_saa.evaluation import executors


@pytest.mark.parametrize("jobs", [1, 2])
def test_every_item_comes_back_with_its_result(jobs):
    count = executors._WINDOW + 10
    assert dict(executors.run_all(abs, range(-count, 0), jobs=jobs)) == {
        -n: n for n in range(1, count + 1)
    }


def test_a_failure_is_raised_and_leaves_no_worker():
    before = dict(os.environ), multiprocessing.active_children()
    with pytest.raises(ValueError):
        list(executors.run_all(math.sqrt, [1, -1, 4], jobs=2))
    with pytest.raises(OSError, match="worker died"):
        list(executors.run_all(os._exit, [1, 1], jobs=2))
    assert (dict(os.environ), multiprocessing.active_children()) == before


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler"):
            list(executors.run_all(abs, [1], cluster=address))
