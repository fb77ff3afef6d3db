import threading
import time
from threading import Event

import pytest

from stanrvm._support.parallel import meanwhile, on_threads
from stanrvm._support.progress import checkpoint


def test_an_interruption_stops_the_jobs_that_are_running(monkeypatch):
    monkeypatch.setattr("stanrvm._support.parallel.usable_cores", lambda: 2)
    started, stopped = threading.Event(), threading.Event()

    def work(job):
        if job == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        try:
            for _ in range(6_000):
                checkpoint()
                time.sleep(0.01)
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        on_threads(work, 2)
    assert stopped.wait(20)


def test_work_meanwhile_overlaps_its_block_and_its_error_is_not_lost():
    started, done = Event(), []
    with meanwhile(lambda: done.append(started.wait(60))):
        started.set()
    assert done == [True]
    with pytest.raises(ZeroDivisionError), meanwhile(lambda: 1 / 0):
        pass
