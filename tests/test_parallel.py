import threading
import time

import pytest

from stanrvm._support.parallel import on_threads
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
