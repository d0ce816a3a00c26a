"""The table of ``tanglewood near``, which is written as it is found."""

from dataclasses import replace
from itertools import chain
from typing import Any

from tanglewood._answers.columns import Asked, cluster_names, column_name
from tanglewood._answers.near import Nearby, require_rows
from tanglewood._cli.messages import standard_output, wants_progress
from tanglewood._cli.remarks import say_left_out
from tanglewood._kinds.record import Record
from tanglewood._ledger.runs import naming_for
from tanglewood._runtime.arrays import Links, empty_links, join_links, select_links
from tanglewood._runtime.atomic import replacing
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Rows
from tanglewood.io._readers import read_again
from tanglewood.io._writing import (
    check_table_path,
    is_text_table,
    write_long_table,
    write_parts,
    write_table,
)


def write_nearby(
    record: Record,
    files: list[str],
    reading: dict[str, Any],
    query_file: str | None,
    own_id: str | None,
    within: float | None,
    k: int | None,
    path: str | None,
    threads: int | None,
) -> None:
    """Search near a file of queries, near one id, or near every item."""
    check_table_path(path or "")
    kind = require_rows(record)
    own = None if own_id is None else _compared_item(record, own_id)
    data, query = read_again(record, files, reading), None
    assert isinstance(data, Rows)  # as `require_rows` has shown
    if query_file is not None:
        query = read_again(record, [query_file], reading | {"exclude": None})
    elif own is not None:
        with Workers(threads) as workers:
            query = data[kind.again(record, data, None, workers)[1][own]]
        query = replace(query, ids=record.ids.values[own : own + 1])
    cuts = record.naming.cuts
    if not cuts and within is not None and 0 <= within <= record.bound:
        cuts = naming_for(record, Asked(within)).cuts
    with Workers(threads, wants_progress()) as workers:
        nearby = Nearby(record, data, query, None, workers, for_table=True)
        say_left_out(record)

        def table(links: Links) -> dict[str, Any]:
            if own is not None:  # it finds itself too
                links = select_links(select_links(links, links.b != record.ids.rank[own]), slice(k))
            items = record.ids.order[links.b]
            clusters = {column_name(cut.at): cluster_names(record, cut, items) for cut in cuts}
            return nearby.columns(links) | clusters | nearby.remarks(links)

        most = None if k is None else whole_number("k", k) + (own is not None)
        is_streamed = is_text_table(path or "")
        found = nearby.links(within, most, is_held=not is_streamed)
        parts = chain([next(found, empty_links())], found)  # with none, there is still a header
        if path is None:
            write_parts(map(table, parts), standard_output().buffer)
            return
        with replacing(path) as draft:
            if is_streamed:
                write_long_table(map(table, parts), path, draft)
            else:
                from tanglewood._answers.frames import frame_of

                write_table(frame_of(table(join_links(parts))), path, draft)


def _compared_item(record: Record, own_id: str) -> int:
    """Refuse an item that was left out, whose empty table would say that nothing is near it."""
    own = record.ids.position(own_id)
    if record.not_compared[own]:
        reason = record.kind.why_not_compared
        cause = f"{own_id} was not compared with any other, since it has {reason}"
        raise InputError(cause, "to search near it, build again with a lower {min_called}")
    return own
