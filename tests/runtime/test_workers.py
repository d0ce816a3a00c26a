"""Threads, forks, Ctrl-C and the progress bar."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars  # noqa: F401 (its handler of Ctrl-C must not keep ours from working)
import pytest

import tanglewood as tw
from tanglewood._runtime.workers import Workers


@pytest.mark.filterwarnings("ignore:.*fork")
def test_several_threads_and_a_forked_child_get_the_same_result():
    X = np.random.default_rng(0).integers(0, 300, (50_000, 2))
    expected = tw.from_points(X).links
    with ThreadPoolExecutor(4) as pool:
        for h in pool.map(tw.from_points, [X] * 4):
            assert all(map(np.array_equal, h.links, expected))
    if not hasattr(os, "fork"):
        return
    if not (child := os.fork()):
        try:
            os._exit(0 if all(map(np.array_equal, tw.from_points(X).links, expected)) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_ctrl_c_abandons_the_waiting_tasks_and_the_next_call_works():
    started, release = [], threading.Event()

    def task(number):
        started.append(number)
        if number == 0:
            time.sleep(0.05)
            signal.raise_signal(signal.SIGINT)
        release.wait(20)

    with pytest.raises(KeyboardInterrupt), Workers(2) as workers:
        workers.map(task, range(8), aside=True)
    release.set()
    assert tw.from_points(np.arange(9000.0)).cut(at=1).max() == 0
    assert len(started) <= 2


def test_progress_goes_to_standard_error(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    tw.from_points(np.arange(9000.0), progress=True)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "Linking points" in printed.err
