"""What the command says of a result, beside writing it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from tanglewood._answers.all_pairs import quick_silhouettes
from tanglewood._answers.display import some_of
from tanglewood._answers.suggestions import round_thresholds
from tanglewood._cli.messages import say, standard_output
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.messages import counted, number, warn
from tanglewood._runtime.workers import Workers
from tanglewood._tables.verdict_tables import Verdicts

if TYPE_CHECKING:
    import pandas as pd


def say_left_out(record: Record) -> None:
    """Name the items that were compared with no other."""
    if (ids := record.ids.values[record.not_compared]).size:
        reason = record.kind.why_not_compared
        warn(f"{counted(ids.size, 'item')} not compared, with {reason}: {some_of(ids)}")


def say_counts(record: Record, min_size: int | None) -> None:
    """Count each cut's clusters, and say where a size that was saved has left items out."""
    for at, how, first, *_ in record.naming.cuts:
        line = counted(int(np.count_nonzero(first == np.arange(first.size))), "cluster")
        line += "" if at is None else f" at {number(at)}"
        if n_unnamed := int(np.count_nonzero(first < 0)):
            line += f"; {counted(n_unnamed, 'item')} in none"
            if min_size is None and "min_size" in how:
                line += f", under the saved --min-size {how['min_size']}"
        say(line)


def say_scores(record: Record, truth: "pd.DataFrame | Verdicts") -> None:
    """Score each cut as it is written, with whatever its sizes left out."""
    from tanglewood._answers.sweep import cut_scores  # loads pandas

    for cut in record.naming.cuts:
        which = "these clusters" if cut.at is None else f"at {number(cut.at)}"
        has_pairs = np.bincount(cut.first[cut.first >= 0]).max(initial=0) > 1
        scores = cut_scores(record, truth, cut.first)
        say(f"{which}: {_worded(scores) if has_pairs else 'no pairs'}")


def say_best_level(sweep: "pd.DataFrame") -> None:
    """Name the threshold that scores best against the truth."""
    if sweep["f1"].notna().any():
        best = sweep.loc[sweep["f1"].idxmax()]
        say(f"best at {number(best['level'])}: {_worded(best)}")


def _worded(row: "Mapping[str, float] | pd.Series") -> str:
    return f"precision {row['precision']:.4f}, recall {row['recall']:.4f}, F1 {row['f1']:.4f}"


def offer_levels(record: Record, sweep: "pd.DataFrame") -> None:
    """Print what some round thresholds give, from the first merge to the last."""
    if sweep.empty:
        bound = record.kind.up_to
        say("no two items join" + ("" if bound is None else f" up to {number(bound)}"))
        return
    levels = sweep["level"].to_numpy()
    offered = round_thresholds(levels, record.is_similarity)
    if "f1" in sweep and sweep["f1"].notna().any():
        offered = np.append(offered, levels[sweep["f1"].argmax()])
    offered = record.flip(np.unique(record.flip(offered)))
    rows = _rows_at(record, sweep, offered)
    shown = sweep.iloc[rows[rows >= 0]].assign(level=list(map(number, offered[rows >= 0])))
    say("no cut was asked for; here are some thresholds for --at")
    print(shown.round(4).to_string(index=False), file=standard_output())


def offer_counts(record: Record, data: object, workers: Workers) -> None:
    """Print the silhouettes of the last cuts, where they have a meaning and take little time."""
    from tanglewood._answers.frames import frame_of

    if (scores := quick_silhouettes(record, data, workers)) is not None:
        say("and here are some counts for --n-clusters; a higher silhouette is better")
        print(frame_of(scores).round(4).to_string(index=False), file=standard_output())


def _rows_at(record: Record, sweep: "pd.DataFrame", thresholds: Array) -> Array:
    """Find the row of a sweep that holds at each threshold, or -1 before the first merge."""
    costs = record.flip(sweep["level"].to_numpy())
    return np.searchsorted(costs, list(map(record.limit, thresholds)), "right") - 1
