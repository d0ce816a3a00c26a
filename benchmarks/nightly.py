"""A nightly job on scored pairs: `python -m benchmarks.nightly [RECORDS] [NIGHTS]`.

There are one and a half pairs for each record. Each night 1% of the records change: a third go, a
third arrive, and a third get new pairs. Each run is the whole command, in a process of its own.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

_CHANGING_SHARE = 0.01
_PAIRS_PER_RECORD = 1.5
_REACH = 3  # a record's partners lie this near it in the list, which keeps the entities small
_RULES = ("--similarity", "score", "--at", "0.5", "--names", "E{n}")
_MOST_OVER_PLAIN = 2.0  # the second night, against a run with no --previous
_MOST_OVER_SECOND = 1.5  # the last night, against the second
_REPEATS = 5  # of the three timed nights, in turn, since a machine's speed drifts


class Source:
    """The records and their scored pairs, as they stand."""

    def __init__(self, n_records: int) -> None:
        self._rng = np.random.default_rng(0)
        self._numbers = np.arange(n_records)  # of the record at each place in the list
        self._pairs = self._pairs_of(np.arange(n_records))

    def _pairs_of(self, places: np.ndarray) -> pd.DataFrame:
        extra = self._rng.random(places.size) < _PAIRS_PER_RECORD - 1
        a = np.append(places, places[extra])
        b = (a + self._rng.integers(1, _REACH + 1, a.size)) % self._numbers.size
        return pd.DataFrame({"a": a, "b": b, "score": self._rng.random(a.size)})

    def change(self) -> None:
        """Let a day pass. A record that arrives takes the place of one that goes."""
        n_each = max(1, round(_CHANGING_SHARE * self._numbers.size / 3))
        places = self._rng.choice(self._numbers.size, 2 * n_each, replace=False)
        self._numbers[places[:n_each]] = self._numbers.max() + 1 + np.arange(n_each)
        kept = self._pairs[~self._pairs["a"].isin(places)]
        self._pairs = pd.concat([kept, self._pairs_of(places)])

    def write(self, path: Path) -> None:
        """Write the pairs, with ids that are text."""
        ids = ("r" + pd.Series(self._numbers).astype(str)).array
        a, b = (ids.take(self._pairs[end].to_numpy()) for end in "ab")
        scores = self._pairs["score"].to_numpy()
        pd.DataFrame({"unique_id_l": a, "unique_id_r": b, "score": scores}).to_parquet(path)


def seconds_of(folder: Path, night: int, *options: str) -> float:
    """Time one night's run, which writes its table and its saved file."""
    command = [sys.executable, "-m", "tanglewood", "pairs", f"{night}.parquet", *options]
    command += ["-o", "entities.csv", "--save", f"{night}.tw"]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start


def main() -> int:
    """Print each night's file size, and three nights' times. A missed target gives status 1."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="?", default=2_000_000)
    parser.add_argument("nights", type=int, nargs="?", default=30)
    parser.add_argument("--changes", action="store_true", help="also write the changes and moves")
    arguments = parser.parse_args()
    if arguments.nights < 2:
        parser.error("it takes at least 2 nights")
    account = ("--changes", "changes.csv", "--moves", "moves.csv") if arguments.changes else ()

    def run(night: int) -> float:
        options = _RULES if night == 1 else ("--previous", f"{night - 1}.tw", *account)
        return seconds_of(folder, night, *options)

    source, last = Source(arguments.records), arguments.nights
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for night in range(1, last + 1):
            source.write(folder / f"{night}.parquet")
            run(night)
            megabytes = (folder / f"{night}.tw").stat().st_size / 1e6
            print(f"night {night:2}: {megabytes:8.2f} MB", flush=True)
            source.change()
            if night > 4:  # only the first two nights and the last two are needed again
                for path in folder.glob(f"{night - 2}.*"):
                    path.unlink()
        rounds = [[run(night) for night in (1, 2, last)] for _ in range(_REPEATS)]

    plain, second, latest = np.median(rounds, axis=0)
    over_plain, over_second = second / plain, latest / second
    print(f"nights 1, 2 and {last}: {plain:.2f} s, {second:.2f} s and {latest:.2f} s")
    print(f"second night over no --previous: {over_plain:.2f} (target {_MOST_OVER_PLAIN})")
    print(f"last night over the second: {over_second:.2f} (target {_MOST_OVER_SECOND})")
    return int(over_plain > _MOST_OVER_PLAIN or over_second > _MOST_OVER_SECOND)


if __name__ == "__main__":
    sys.exit(main())
