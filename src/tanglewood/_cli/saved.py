"""The sub-commands that start from a saved hierarchy. They import the engines only when run."""

from typing import Annotated, Literal

from cyclopts import Parameter

import tanglewood as tw
from tanglewood._cli.messages import say, standard_output, wants_progress
from tanglewood._cli.options import (
    NO_CUTS,
    NO_OUTPUTS,
    PLAIN_READING,
    CutGroup,
    Hyphened,
    Output,
    OutputGroup,
    ReadingGroup,
    ReadingOptions,
    Threads,
    check_paths,
)
from tanglewood._tables.compression import plain_suffix
from tanglewood._tables.input_files import STANDARD_INPUT

FAILED_PROOF = 1


def cut(
    saved: str,
    /,
    *,
    threads: Threads = None,
    table_encoding: str | None = None,
    cuts: CutGroup = NO_CUTS,
    outputs: OutputGroup = NO_OUTPUTS,
) -> None:
    """Cut a saved hierarchy again, without the data. By default, as it was cut and named.

    Parameters
    ----------
    saved
        A file that --save wrote.
    table_encoding
        The encoding of --previous, --truth and --metadata. By default UTF-8.
    """
    from tanglewood._cli.request import Request

    h = tw.load(saved)
    reading = ReadingOptions(table_encoding=table_encoding)
    request = Request(cuts, outputs, reading, threads, carried=h._record.naming)
    request.memory.check_built(h._record, saved)
    request.check([saved], is_similarity=h.is_similarity, is_network=h._record.kind.has_graph)
    if request.cuts.auto and h._record.kind.has_graph and "edge_weight" not in h._record.extras:
        say(f"{saved} holds no weights, so each edge weighs 1")
    request.beside.is_sourced = h._record.ids.have_sources
    request.read_beside()
    request.answer(h)


def why(
    saved: str,
    a: str,
    b: str,
    /,
    *,
    at: Annotated[float | None, Parameter(allow_leading_hyphen=True)] = None,
    data: tuple[str, ...] = (),
    reading: ReadingGroup = PLAIN_READING,
) -> None:
    """Explain why two items are together or apart.

    Parameters
    ----------
    saved
        A file that --save wrote.
    a
        One id.
    b
        Another id.
    at
        The threshold. Without it, the question is whether they ever join.
    data
        The input, so that the pair's own distance is stated too. May be repeated.
    """
    from tanglewood.io._readers import read_again

    h = tw.load(saved)
    rows = read_again(h._record, data, reading.given) if data else None
    print(h.why(a, b, at=at, data=rows), file=standard_output())


def near(
    saved: str,
    file: Hyphened,
    /,
    *more: str,
    query: Hyphened | None = None,
    id: Hyphened | None = None,
    cluster: Hyphened | None = None,
    at: float | None = None,
    within: float | None = None,
    k: int | None = None,
    output: Output = None,
    threads: Threads = None,
    reading: ReadingGroup = PLAIN_READING,
) -> None:
    """List the items near some new ones, or near one of a hierarchy's own; or all close pairs.

    Parameters
    ----------
    saved
        A file that --save wrote, of points or profiles.
    file
        The input that it was built from.
    more
        Further files of that input.
    query
        A file of new items, in the same form.
    id
        One of the hierarchy's own items.
    cluster
        Look only at the cluster of this name. By itself, this lists every pair in it.
    at
        The threshold of --cluster, where several have that name.
    within
        The greatest distance.
    k
        The most neighbours for each item.
    """
    from tanglewood._cli.nearby import Search, write_nearby

    if query is not None and id is not None:
        raise ValueError("give only one of --query and --id")
    if within is None and k is None and cluster is None:
        raise ValueError("say how far to look: give --within, --k or both, or a --cluster")
    if at is not None and cluster is None:
        raise ValueError("--at is the threshold of --cluster, which is not given")
    path = _checked_output("-o", output, [saved, file, *more, query])
    record = tw.load(saved)._record
    search = Search(query, id, cluster, at, within, k)
    write_nearby(record, [file, *more], reading.given, search, path, threads)


def history(saved: str, name_or_id: str | None = None, /, *, output: Output = None) -> None:
    """List the changes of all runs so far, or the story of one cluster or item.

    Parameters
    ----------
    saved
        A file that --save wrote.
    name_or_id
        A name that some cluster has had, or the id of an item.
    """
    from tanglewood._cli.exporting import write_frame
    from tanglewood.io._writing import check_table_path

    path = _checked_output("-o", output, [saved])
    check_table_path(path or "")
    write_frame(tw.load(saved).history(name_or_id), path)


def export(
    saved: str,
    file: Hyphened,
    /,
    *,
    format: Literal["newick", "mst-newick", "linkage", "links", "aliases"] | None = None,
    join_at: float | None = None,
) -> None:
    """Write a saved hierarchy as Newick or SciPy's linkage matrix, or its links or aliases.

    Parameters
    ----------
    saved
        A file that --save wrote.
    file
        Where to write; - is standard output.
    format
        By default newick for .nwk, .newick, .tree and .tre, linkage for .npy, and else links.
        mst-newick is the spanning tree, as GrapeTree shows it. aliases maps every name that was
        ever given to today's.
    join_at
        The height at which the roots of a forest are joined. By default inf in a linkage matrix,
        and in Newick a quarter above the highest merge; there inf gives a line for each tree.
    """
    from tanglewood._cli.exporting import FORMAT_OF_SUFFIX, write_export

    path = _checked_output("the export", file, [saved])
    chosen = format or FORMAT_OF_SUFFIX.get(plain_suffix(file), "links")
    if join_at is not None and chosen in ("links", "aliases"):
        raise ValueError("--join-at applies only to Newick and to --format linkage")
    write_export(tw.load(saved), path, chosen, join_at)


def verify(
    saved: str,
    file: Hyphened,
    /,
    *more: str,
    threads: Threads = None,
    reading: ReadingGroup = PLAIN_READING,
) -> int:
    """Prove a saved hierarchy against its input. Exits with status 1 if it does not hold.

    Parameters
    ----------
    saved
        A file that --save wrote.
    file
        The input, which is read under the options that it was first read with.
    more
        Further files, if the input came in several or --add-to extended it.
    """
    from tanglewood.io._readers import read_again

    h = tw.load(saved)
    data = read_again(h._record, [file, *more], reading.given)
    try:
        proof = tw.verify(h, data, threads=threads, progress=wants_progress())
    except tw.VerificationError as error:
        say(f"not verified: {error}")
        return FAILED_PROOF
    plain = f"Verified: every link of {saved} is real, and no pair in the input joins sooner."
    is_plain = h._record.kind.links_are_nearest and h.up_to is None
    print(plain if is_plain else repr(proof), file=standard_output())
    return 0


def _checked_output(role: str, name: str | None, inputs: list[str | None]) -> str | None:
    """Give the path of a command's one output, or None for standard output."""
    path = None if name == STANDARD_INPUT else name
    check_paths({} if path is None else {role: path}, inputs, prints=path is None)
    return path
