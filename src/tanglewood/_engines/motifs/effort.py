"""What a count may cost, and how a long one is shared among threads and stopped."""

import numbers
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from tanglewood._runtime.limits import MAX_SECONDS, TooLargeError
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers

Task = TypeVar("Task")
Result = TypeVar("Result")

STEPS_PER_SECOND = 4e8  # of one thread; a step is about one visit to a list entry
STEPS_PER_CALL = 3e7
QUICK = 2 * STEPS_PER_SECOND  # work that is not worth estimating
MAX_COUNT = 2**53  # float64 levels hold every whole number below this

_TRIAL_SHARE = 0.01


class Effort:
    """The threads and the time limit of one call. Kernels give up once ``halt[0]`` is set."""

    def __init__(self, workers: Workers, max_seconds: float | None = MAX_SECONDS) -> None:
        seconds: object = np.inf if max_seconds is None else max_seconds
        if not isinstance(seconds, numbers.Real) or not float(seconds) > 0:
            raise InputError(f"must be a positive number, got {seconds!r}", option="max_seconds")
        self.workers = workers
        self.max_seconds = float(seconds)
        self.counting_threads = workers.threads  # more, where a cluster does the counting
        self.halt = np.zeros(1, np.int64)

    def seconds(self, steps: float, threads: int | None = None) -> float:
        """Convert steps to time. The rate is fixed, so a refusal never depends on the load."""
        return steps / STEPS_PER_SECOND / (threads or self.counting_threads)

    @property
    def trial_steps(self) -> float:
        """How long to try a search whose cost no sample can tell, before judging it."""
        return _TRIAL_SHARE * self.max_seconds * STEPS_PER_SECOND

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
        """Run the tasks off the calling thread, which is then free to see Ctrl-C."""
        try:
            return self.workers.map(function, tasks, aside=not is_quick)
        except BaseException:
            self.halt[0] = 1
            raise

    def call(self, function: Callable[[], Result], is_quick: bool = False) -> Result:
        """Run one long task as `map` does."""
        return self.map(lambda _: function(), [None], is_quick)[0]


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
