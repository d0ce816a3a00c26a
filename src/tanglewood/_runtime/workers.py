"""The threads and the progress bar of one public call."""

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Self, TypeVar

from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.machine import usable_cores

if TYPE_CHECKING:
    from rich.progress import Progress

Task = TypeVar("Task")
Result = TypeVar("Result")


def spans(total: int, step: int) -> list[slice]:
    """Cut ``range(total)`` into slices of at most `step`."""
    return [slice(start, min(start + step, total)) for start in range(0, total, step)]


def awaited(future: Future[Result]) -> Result:
    """Wait in short steps, since under Polars' signal handler Ctrl-C does not end a plain wait."""
    while not future.done():
        with contextlib.suppress(TimeoutError):
            future.exception(timeout=0.1)
    return future.result()


def started(
    pool: ThreadPoolExecutor, function: Callable[..., Result], *args: object
) -> Future[Result]:
    """Submit a task or, where no thread can be started, run it here and now."""
    future: Future[Result] = Future()
    unclaimed = [future]  # a pool that fails to start a thread has queued the task all the same

    def run() -> None:
        with contextlib.suppress(IndexError):  # `pop` is atomic, so only one caller gets the task
            if unclaimed.pop().set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args))
                except BaseException as error:
                    future.set_exception(error)

    try:
        pool.submit(run)
    except RuntimeError:
        run()
    return future


class Workers:
    """Runs tasks on a thread pool that lives as long as one ``with`` block.

    A pool that outlived the call would hang a forked child. Results come back in task order, so
    work that is split by the size of the input, not by `threads`, always gives the same answer.
    """

    def __init__(self, threads: int | None = None, progress: bool = False) -> None:
        self.threads = usable_cores() if threads is None else whole_number("threads", threads)
        self.shows_progress = progress
        self._pool: ThreadPoolExecutor | None = None
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=error[0] is None, cancel_futures=True)
        if self._bar is not None:
            self._bar.stop()

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        label: str | None = None,
        *,
        aside: bool = False,
    ) -> list[Result]:
        """Apply `function` to each task. With a `label`, this is a stage of its own on the bar.

        If tasks fail, the error of the earliest is raised. The calling thread takes part, and
        sees Ctrl-C only between tasks: keep them to about 100 ms, or run them all `aside`.
        """
        if not aside and (len(tasks) < 2 or (self.threads == 1 and not label)):
            return [function(task) for task in tasks]
        if label:
            self.stage(label, len(tasks))
        pool = self._pool = self._pool or ThreadPoolExecutor(self.threads)
        waiting = list(reversed(range(len(tasks))))
        results: dict[int, Result] = {}
        errors: dict[int, Exception] = {}

        def drain() -> None:
            """Take tasks until none is left: in order, so all before a failure have begun."""
            while not errors:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                try:
                    results[index] = function(tasks[index])
                except Exception as error:
                    errors[index] = error
                if label:
                    self.advance(1)

        try:
            n_helpers = min(self.threads, len(tasks)) - (0 if aside else 1)
            helpers = [started(pool, drain) for _ in range(n_helpers)]
            if not aside:
                drain()
            for helper in helpers:
                if aside or not helper.cancel():  # one that has not even started is not needed
                    awaited(helper)
        finally:
            waiting.clear()
        if errors:
            raise errors[min(errors)]
        return [results[index] for index in range(len(tasks))]

    def stage(self, label: str, total: float | None) -> None:
        """Start a new stage on the progress bar, if there is one."""
        if not self.shows_progress:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.start()
        for finished in self._bar.task_ids:
            self._bar.remove_task(finished)
        self._stage = self._bar.add_task(label, total=total)

    def advance(self, amount: float) -> None:
        """Report work done in the current stage."""
        if self._bar is not None:
            self._bar.advance(self._stage, amount)
