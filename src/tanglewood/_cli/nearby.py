"""The table of ``tanglewood near``, which is written as it is found."""

from dataclasses import replace
from itertools import chain
from math import inf
from typing import NamedTuple, cast

from tanglewood._answers.columns import Asked, cluster_names, column_name
from tanglewood._answers.near import Nearby, require_rows
from tanglewood._cli.messages import standard_output, wants_progress
from tanglewood._cli.remarks import say_left_out
from tanglewood._kinds.record import Record, Rules
from tanglewood._ledger.members import members_of
from tanglewood._ledger.runs import naming_for
from tanglewood._runtime.arrays import Array, Links, Picked, empty_links, join_links, select_links
from tanglewood._runtime.atomic import replacing
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Rows
from tanglewood.io._readers import read_again, read_query
from tanglewood.io._writing import (
    check_table_path,
    is_text_table,
    write_long_table,
    write_parts,
    write_table,
)


class Search(NamedTuple):
    """The options that say what to look for."""

    query_file: str | None
    own_id: str | None
    cluster: str | None
    at: float | None
    within: float | None
    k: int | None


def write_nearby(
    record: Record,
    files: list[str],
    reading: Rules,
    search: Search,
    path: str | None,
    threads: int | None,
) -> None:
    """Search near a file of queries, near one id, or near every item."""
    check_table_path(path or "")
    kind, within, k = require_rows(record), search.within, search.k
    own = None if search.own_id is None else _compared_item(record, search.own_id)
    among = None if search.cluster is None else members_of(record, search.cluster, search.at)
    data, query = cast(Rows, read_again(record, files, reading)), None
    if search.query_file is not None:
        query = read_query(record, search.query_file, reading)
    elif own is not None:
        with Workers(threads) as workers:
            query = data[kind.again(record, data, None, workers)[1][own]]
        query = replace(query, ids=record.ids.values[own : own + 1])
    cuts = record.naming.cuts if search.at is None else naming_for(record, Asked(search.at)).cuts
    if not cuts and within is not None and 0 <= within <= record.bound:
        cuts = naming_for(record, Asked(within)).cuts
    with Workers(threads, wants_progress()) as workers:
        nearby = Nearby(record, data, query, None, workers, for_table=True, among=among)
        say_left_out(record)

        def table(links: Links) -> dict[str, Array | Picked]:
            if own is not None:  # it finds itself too
                links = select_links(select_links(links, links.b != record.ids.rank[own]), slice(k))
            items = record.ids.order[links.b]
            clusters = {column_name(cut.at): cluster_names(record, cut, items) for cut in cuts}
            return nearby.columns(links) | clusters | nearby.remarks(links)

        most = None if k is None else whole_number("k", k) + (own is not None)
        is_streamed = is_text_table(path or "")
        found = nearby.links(
            inf if within is None and k is None else within, most, is_held=not is_streamed
        )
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
