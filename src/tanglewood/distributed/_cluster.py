"""What every distributed builder does with a Dask client."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeAlias, TypeVar

from distributed import Client, Future, get_client, wait

from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._runtime.arrays import Links, join_links
from tanglewood._runtime.messages import warn
from tanglewood._runtime.workers import Workers, spans

Result = TypeVar("Result")

# A Dask array or frame. Importing either class would bring in all that it depends on.
Lazy: TypeAlias = Any

_FAN_IN = 8  # results that one task merges
_CONNECT_SECONDS = 10
_SECONDS_BETWEEN_LOOKS = 2


@contextlib.contextmanager
def connect(address: str) -> Iterator[Client]:
    """Open a client on the scheduler at `address`, such as ``tcp://127.0.0.1:8786``."""
    with Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        yield client


class Cluster:
    """One call's tasks on a client."""

    def __init__(self, client: Client | None, workers: Workers) -> None:
        self.client = get_client() if client is None else client
        self.n_threads = max(1, sum(self.client.nthreads().values()))
        self._workers = workers

    def submit(self, function: Callable[..., object], *args: object) -> Future:
        """Start a task. The scheduler keeps its arguments, so a lost worker loses nothing."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *args, pure=False)

    def share(self, value: object) -> Future:
        """Give a future for `value`, which each worker then fetches once."""
        return self.submit(_Sealed.open, _Sealed(value))

    def reduce(
        self, merge: Callable[[list[Result]], Result], futures: list[Future], label: str
    ) -> Result:
        """Merge results in a tree, and return the last. Empties `futures`, to free their memory."""
        self._workers.stage(label, len(futures))
        if self._workers.shows_progress:
            for future in futures:
                future.add_done_callback(lambda _: self._workers.advance(1))
        while len(futures) > 1:
            futures[:] = [self.submit(merge, futures[at]) for at in spans(len(futures), _FAN_IN)]
        return self.result(futures.pop())

    def result(self, future: Future) -> Any:  # Dask's futures do not say what they hold
        """Wait for a task, and say so if no worker is left to run it."""
        had_workers = True
        while True:
            with contextlib.suppress(TimeoutError), self.client.as_current():
                wait(future, _SECONDS_BETWEEN_LOOKS)
            if future.done():
                return future.result()
            if not (has_workers := bool(self.client.nthreads())) and had_workers:
                warn("the Dask cluster has no worker left; waiting for one to join")
            had_workers = has_workers


class _Sealed(Generic[Result]):
    """Keeps Dask from looking for tasks inside nested tuples."""

    def __init__(self, value: Result) -> None:
        self.value = value

    def open(self) -> Result:
        return self.value


def merge_forests(n_items: int, forests: list[Links]) -> Links:
    """Give the forest of several forests on the same items."""
    with Workers(1) as workers:
        return spanning_forest(n_items, *join_links(forests), workers)
