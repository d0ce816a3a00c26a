"""Pairs under verdicts, or one record for each source: a skipped link must have been forbidden."""

from collections.abc import Iterator

import numpy as np

from tanglewood._inputs.verdicts import source_numbers
from tanglewood._proof.claim import Claim, VerificationError
from tanglewood._runtime.arrays import Bools, Int32s, Links, select_links
from tanglewood._runtime.messages import counted
from tanglewood._tables.verdict_tables import DIFFERENT, SAME


def check_ruled(claim: Claim, batches: Iterator[Links]) -> str:
    """Show the claim each pair, but for those that would have joined two that must stay apart."""
    record, n_items, n_pairs = claim.record, claim.n_items, 0
    a, b = record.extras[SAME][record.extras[SAME][:, 0] != record.extras[SAME][:, 1]].T
    claim.check_pairs(Links(a, b, np.full(a.size, record.item_level)))
    tree = claim.unions.above
    for _ in range(n_items.bit_length()):
        tree = tree[tree]
    source = source_numbers(record.ids, claim.options.get("one_per_source"))
    listed = np.flatnonzero(source >= 0).astype(np.int32)
    listed = listed[np.lexsort((tree[listed], source[listed]))]
    twins = np.column_stack((listed[:-1], listed[1:]))[np.diff(source[listed]) == 0]
    foes = np.concatenate([record.extras[DIFFERENT], record.extras[DIFFERENT][:, ::-1]])
    for pairs in (foes, twins):
        if (joined := pairs[tree[pairs[:, 0]] == tree[pairs[:, 1]]]).size:
            one, other = map(record.ids.item, joined[0].tolist())
            raise VerificationError(
                f"the hierarchy joins {one} and {other}, which must stay apart", (one, other)
            )
    keys = tree[foes[:, 0]] * np.int64(n_items) + tree[foes[:, 1]]
    foes, keys = foes[keys.argsort()], np.sort(keys)

    def unexplained(pairs: Links, x: Int32s, y: Int32s) -> Bools:
        """Tell where a pair's ends had not yet both joined x and y, which -1 never is."""
        levels = [
            np.select(
                [own == end, end < 0], [-np.inf, np.inf], claim.merge_levels(own, end.clip(0))
            )
            for own, end in ((pairs.a, x), (pairs.b, y))
        ]
        return np.maximum(*levels) > pairs.level

    for batch in batches:
        n_pairs, is_across = n_pairs + batch.level.size, tree[batch.a] != tree[batch.b]
        claim.check_pairs(select_links(batch, ~is_across))
        left = select_links(batch, is_across)
        for own in range(source.max(initial=-1) + 1):
            of_tree = np.full(n_items, -1, np.int32)
            of_tree[tree[source == own]] = np.flatnonzero(source == own)
            left = select_links(
                left, unexplained(left, of_tree[tree[left.a]], of_tree[tree[left.b]])
            )
        wanted = tree[left.a] * np.int64(n_items) + tree[left.b]
        at, stop = keys.searchsorted(wanted), keys.searchsorted(wanted, "right")
        while at.size:
            claim.check_pairs(select_links(left, at == stop))  # which fails, if there is one
            is_left = unexplained(left, *foes[at].T)
            left, at, stop = select_links(left, is_left), at[is_left] + 1, stop[is_left]
    return f"reading {counted(n_pairs, 'listed pair')}, and the rule that forbids each skipped one"
