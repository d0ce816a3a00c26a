"""What a count may cost, and how a long one runs on threads and is cancelled.

Work is measured in *steps*, of about one visit to an entry of an adjacency list. Steps are counted
and never timed, so an estimate, and with it a refusal, is the same on every run and computer.
"""

import contextlib
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tanglewood._runtime.arrays import Int64s
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.limits import MAX_SECONDS, TooLargeError
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers

Task = TypeVar("Task")
Result = TypeVar("Result")
Scratch = TypeVar("Scratch")

# A nominal rate for one thread. A real one may be off from it severalfold.
STEPS_PER_SECOND = 4e8
# A kernel returns after about so many, 75 ms at that rate, so that Ctrl-C and the progress bar get
# a turn. Fewer would spend more on calls from Python.
STEPS_PER_CALL = 3e7
# Below this, a better estimate or another counter could save only a second or two.
QUICK_STEPS = 2 * STEPS_PER_SECOND
# A float64 level holds every whole number below this.
MAX_COUNT = 2**53
# Of the time limit. More would refuse fewer searches that could finish, but refuse the rest later.
_TRIAL_FRACTION = 0.01


class Partition(NamedTuple):
    """One of `n_partitions` pieces of a job, as a Dask task takes it. Together they cover it."""

    number: int
    n_partitions: int


WHOLE_JOB = Partition(0, 1)


class Effort:
    """The threads and the time limit of one public call."""

    def __init__(self, workers: Workers, max_seconds: float | None = MAX_SECONDS) -> None:
        seconds: object = np.inf if max_seconds is None else max_seconds
        if not isinstance(seconds, numbers.Real) or not float(seconds) > 0:
            raise InputError(f"must be a positive number, got {seconds!r}", option="max_seconds")
        self.workers = workers
        self.max_seconds = float(seconds)
        self.counting_threads = workers.threads  # more, where a Dask cluster does the counting
        self.cancel_flag = np.zeros(1, np.int64)  # an array, so that a running kernel sees it set

    def seconds(self, steps: float, threads: int | None = None) -> float:
        """Convert steps to time, on the counting threads unless told otherwise."""
        return steps / STEPS_PER_SECOND / (threads or self.counting_threads)

    @property
    def trial_steps(self) -> float:
        """How long to try a search whose cost no sample can tell, before judging it."""
        return _TRIAL_FRACTION * self.max_seconds * STEPS_PER_SECOND

    def require(self, seconds: float, remark: str = "") -> None:
        """Refuse work that would take longer than the limit."""
        if seconds > self.max_seconds:
            raise TooLargeError(
                f"these motifs would take {duration(seconds)} or more on this network, past the "
                f"limit of {self.max_seconds:g} seconds{remark}",
                "choose smaller motifs, or raise {max_seconds} to go on",
            )

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], is_quick: bool = False
    ) -> list[Result]:
        """Run the tasks, and cancel those that are running if one fails or Ctrl-C comes.

        Unless they are quick, the calling thread only waits, so that it is free to see Ctrl-C.
        """
        try:
            return self.workers.map(function, tasks, aside=not is_quick)
        except BaseException:
            self.cancel_flag[0] = 1
            raise

    def call(self, function: Callable[[], Result], is_quick: bool = False) -> Result:
        """Run one task as `map` does."""
        (result,) = self.map(lambda _: function(), [None], is_quick)
        return result

    def start_counting(self, seconds: float, total: float | None) -> None:
        """Start a stage on the progress bar, and show the estimate if there is a wait."""
        estimate = f" ({duration(seconds)})" if seconds >= 2 else ""
        self.workers.stage(f"Counting motifs{estimate}", total)


@inline
def is_cancelled(cancel_flag: Int64s) -> bool:
    """Tell whether to give up. The caller is then raising an error, and drops any result."""
    return cancel_flag[0] != 0


def duration(seconds: float) -> str:
    """Word a rough length of time."""
    for unit, length in (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"about {float(f'{seconds / length:.2g}'):,g} {unit}"
    return f"about {float(f'{seconds:.2g}'):g} seconds"


def too_many_copies() -> TooLargeError:
    """Make the error for counts that a level cannot hold exactly."""
    return TooLargeError(
        "the counts overflow: some pair lies in 2**53 motif copies or more, which a level cannot "
        'hold exactly. Choose smaller motifs, or score="any"'
    )


class ScratchPool(Generic[Scratch]):
    """Working space for tasks on threads. A task reuses what a finished one left, if any has."""

    def __init__(self, allocate: Callable[[], Scratch]) -> None:
        self._allocate = allocate
        self.idle: list[Scratch] = []  # all of them, once the tasks have ended

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[Scratch]:
        """Lend one that no other task is using."""
        try:
            scratch = self.idle.pop()  # atomic, unlike a test followed by a pop
        except IndexError:
            scratch = self._allocate()
        yield scratch
        self.idle.append(scratch)
