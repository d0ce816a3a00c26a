"""Pairs under verdicts, or one record for each source: a skipped link must have been forbidden."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tanglewood._inputs.verdicts import source_numbers
from tanglewood._proof.claim import Claim, VerificationError
from tanglewood._runtime.arrays import Bools, Float64s, Int32s, Int64s, Links, select_links
from tanglewood._runtime.messages import counted
from tanglewood._tables.verdict_tables import DIFFERENT, SAME

_NOBODY = -1


class _CannotLink(NamedTuple):
    """The pairs that must stay apart, both ways round, sorted by their ends' trees."""

    pairs: Int32s
    keys: Int64s


def check_ruled(claim: Claim, batches: Iterator[Links]) -> str:
    """Show the claim each pair, but for those that would have joined two that must stay apart.

    A pair inside one tree needs no excuse. One across two trees does: by its level, its ends must
    have joined two items that cannot link, or two of one source.
    """
    record = claim.record
    same, different = record.extras[SAME], record.extras[DIFFERENT]
    a, b = same[same[:, 0] != same[:, 1]].T
    claim.check_pairs(Links(a, b, np.full(a.size, record.item_level)))

    tree = claim.unions.above
    for _ in range(claim.n_items.bit_length()):  # pointer jumping, up to the roots
        tree = tree[tree]
    source = source_numbers(record.ids, claim.options.get("one_per_source"))
    _check_apart(claim, tree, different)
    _check_apart(claim, tree, _neighbours_in_sources(tree, source))

    apart = np.concatenate([different, different[:, ::-1]])
    keys = _pair_of_trees(tree, apart[:, 0], apart[:, 1])
    cannot_link, n_pairs = _CannotLink(apart[keys.argsort()], np.sort(keys)), 0
    for batch in batches:
        n_pairs += batch.level.size
        is_across = tree[batch.a] != tree[batch.b]
        claim.check_pairs(select_links(batch, ~is_across))
        left = _not_excused_by_sources(claim, tree, source, select_links(batch, is_across))
        _check_excused_by_verdicts(claim, tree, cannot_link, left)
    return f"reading {counted(n_pairs, 'listed pair')}, and the rule that forbids each skipped one"


def _pair_of_trees(tree: Int32s, a: Int32s, b: Int32s) -> Int64s:
    return tree[a] * np.int64(tree.size) + tree[b]


def _neighbours_in_sources(tree: Int32s, source: Int32s) -> Int32s:
    """Pair each item with the next of its source, in an order that keeps a tree's together."""
    listed = np.flatnonzero(source >= 0).astype(np.int32)
    listed = listed[np.lexsort((tree[listed], source[listed]))]
    return np.column_stack((listed[:-1], listed[1:]))[np.diff(source[listed]) == 0]


def _check_apart(claim: Claim, tree: Int32s, pairs: Int32s) -> None:
    if (joined := pairs[tree[pairs[:, 0]] == tree[pairs[:, 1]]]).size:
        one, other = map(claim.record.ids.item, joined[0].tolist())
        raise VerificationError(
            f"the hierarchy joins {one} and {other}, which must stay apart", (one, other)
        )


def _is_excused(claim: Claim, pairs: Links, x: Int32s, y: Int32s) -> Bools:
    """Tell where, by a pair's own level, its `a` had joined x and its `b` had joined y."""

    def joined_at(end: Int32s, item: Int32s) -> Float64s:
        levels = claim.merge_levels(end, item.clip(0))
        return np.select([end == item, item == _NOBODY], [-np.inf, np.inf], levels)

    return np.maximum(joined_at(pairs.a, x), joined_at(pairs.b, y)) <= pairs.level


def _not_excused_by_sources(claim: Claim, tree: Int32s, source: Int32s, pairs: Links) -> Links:
    for own in range(source.max(initial=-1) + 1):
        item_in_tree = np.full(claim.n_items, _NOBODY, np.int32)  # a tree has at most one
        item_in_tree[tree[source == own]] = np.flatnonzero(source == own)
        x, y = item_in_tree[tree[pairs.a]], item_in_tree[tree[pairs.b]]
        pairs = select_links(pairs, ~_is_excused(claim, pairs, x, y))
    return pairs


def _check_excused_by_verdicts(
    claim: Claim, tree: Int32s, cannot_link: _CannotLink, pairs: Links
) -> None:
    """Try, for all pairs at once, each verdict between their two trees in turn."""
    wanted = _pair_of_trees(tree, pairs.a, pairs.b)
    at, stop = cannot_link.keys.searchsorted(wanted), cannot_link.keys.searchsorted(wanted, "right")
    while at.size:
        claim.check_pairs(select_links(pairs, at == stop))  # which fails, if any has none left
        is_left = ~_is_excused(claim, pairs, *cannot_link.pairs[at].T)
        pairs, at, stop = select_links(pairs, is_left), at[is_left] + 1, stop[is_left]
