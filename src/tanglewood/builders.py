"""The ``from_*`` calls: each makes a kind of its options, and has that build the hierarchy."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, TypeAlias

from numpy.typing import ArrayLike

from tanglewood._answers.cutting import groups_of_labels
from tanglewood._engines.metrics.catalogue import MetricLike
from tanglewood._engines.mst.choosing import Algorithm
from tanglewood._ids.id_types import Id, IdList
from tanglewood._inputs.point_rows import point_rows
from tanglewood._kinds.adding import added_to
from tanglewood._kinds.linked import LinkageName, ListedLinkage
from tanglewood._kinds.pairs import Pairs, combined, given_pairs
from tanglewood._kinds.points import Points
from tanglewood._kinds.record import Record, Rules
from tanglewood._kinds.tree import Branches, Linkage, Newick
from tanglewood._ledger.excluding import Exclusions
from tanglewood._ledger.verdicts import accumulated, n_verdicts
from tanglewood._runtime.arrays import Int64s
from tanglewood._runtime.limits import MAX_SECONDS
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data
from tanglewood._tables.table import Columns
from tanglewood.hierarchy import Hierarchy

if TYPE_CHECKING:
    from tanglewood.motifs._motif import Omega

Scores: TypeAlias = ArrayLike | str | int  # a value for each pair, or the column that holds them


def from_points(
    X: Data,
    *,
    metric: MetricLike | None = None,
    linkage: LinkageName = "single",
    min_samples: int = 1,
    up_to: float | None = None,
    box: ArrayLike | None = None,
    ids: IdList | None = None,
    metric_params: Rules | None = None,
    algorithm: Algorithm = "auto",
    add_to: Hierarchy | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Cluster points by their distances.

    Single and Ward's linkage take linear memory, and about O(n log n) time for points with few
    degrees of freedom; otherwise O(n**2). The other linkages measure every pair.

    Parameters
    ----------
    X : array, frame or sparse array
        A row for each point, or what `io.read_points` gave. A flat list is points on a line. A
        frame's columns are told apart as a file's are.
    metric : str or callable
        One of SciPy's names, "manhattan", "haversine" (radians) or "great_circle" (degrees to
        kilometres, latitude first); or a symmetric function of two rows. By default "euclidean",
        unless the columns are a latitude and a longitude or the rows look like distances.
        For packed bits (integers, bytes or hex text), "bits" counts those that differ, and
        "tanimoto" is their Jaccard distance; "hamming" and "jaccard" compare whole cells.
    linkage : {"single", "complete", "average", "weighted", "ward"}
        How near two clusters are, as in SciPy. Ties go to the smallest ids.
    min_samples : int
        Above 1, link by mutual reachability, as HDBSCAN does. It counts the point itself.
    up_to : float
        Build the hierarchy only up to this distance, which is far quicker in many dimensions.
    box : float or sequence of float
        The side lengths of a periodic box.
    ids : sequence of ids
        By default a pandas index, or else the positions.
    metric_params : dict
        Further arguments of a SciPy metric or of the function, such as ``{"p": 3}``.
    algorithm : {"auto", "kd_tree", "all_pairs", "prim"}
        All give the same hierarchy. Only Euclidean, Manhattan, Chebyshev, cosine, correlation and
        distances on the globe have a kd-tree and Prim's method. Any other takes all pairs.
    add_to : Hierarchy
        An earlier hierarchy of some of these rows. Only pairs with a new row are compared, and the
        result equals starting over. Where that cannot be, it starts over, with a warning.
    threads : int
        By default every usable core. The result never depends on it.
    progress : bool
        Show a bar on standard error.

    Returns
    -------
    Hierarchy
        In the metric's own distances.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Definition 5.25 and Remark 5.34.

    Examples
    --------
    >>> from_points([0, 1, 3, 7]).links.level.tolist()
    [1.0, 2.0, 4.0]
    """
    rows = point_rows(X, None) if metric is None else X
    kind = Points(
        metric=metric or "euclidean",
        linkage=linkage,
        min_samples=min_samples,
        up_to=up_to,
        box=box,
        metric_params=metric_params,
    )
    with Workers(threads, progress) as workers:
        record = added_to(_earlier(add_to), kind, rows, ids, workers, algorithm)
    return Hierarchy(record.read_from(X))


def _earlier(h: Hierarchy | None, option: str = "add_to") -> Record | None:
    if not isinstance(h, Hierarchy | None):
        raise InputError(
            f"must be a hierarchy, got {type(h).__name__}",
            "open a saved one with tanglewood.load",
            option,
        )
    return None if h is None else h._record


def from_matrix(
    D: Data,
    *,
    similarity: bool = False,
    symmetrize: Literal["min", "max"] | None = None,
    linkage: LinkageName = "single",
    absent: float | None = None,
    min_samples: int = 1,
    ids: IdList | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Cluster items by a matrix of distances or similarities, which is read in place.

    Parameters
    ----------
    D : array, memory map, frame or sparse array
        Square, or condensed as by SciPy's `pdist`. An infinite distance, or a cell that a sparse
        array does not store, is no link; one stored triangle is enough. Or what `io.read_matrix`
        gave.
    similarity : bool
        Higher values mean closer. The diagonal is then ignored.
    symmetrize : {"min", "max"}
        Which of two mirrored cells counts. Without it they may differ only by rounding, and the
        stronger counts.
    linkage : {"single", "complete", "average", "weighted", "ward"}
        As for `from_points`. Weighted and Ward's need a dense matrix, and Ward's needs distances.
    absent : float
        For average linkage on a sparse array, as for `from_pairs`.
    min_samples : int
        Above 1, link by mutual reachability, as HDBSCAN does. It counts the item itself.
    ids : sequence of ids
        By default a frame's names, or else the positions.
    threads, progress
        As for `from_points`.

    Examples
    --------
    >>> from_matrix([[0, 1, 5], [1, 0, 2], [5, 2, 0]], ids=["a", "b", "c"]).merge_level("a", "c")
    2.0
    """
    from tanglewood._kinds.matrix import Matrix

    kind = Matrix(
        is_similarity=bool(similarity),
        symmetrize=symmetrize,
        linkage=linkage,
        absent=absent,
        min_samples=min_samples,
    )
    with Workers(threads, progress) as workers:
        return Hierarchy(kind.build(D, ids, workers).read_from(D))


def from_profiles(
    P: Data,
    *,
    linkage: LinkageName = "single",
    min_called: float = 0.9,
    scaled: bool = False,
    up_to: float | None = None,
    add_to: Hierarchy | None = None,
    ids: IdList | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Cluster samples by the number of loci that are called in both and differ.

    This is not a metric, so any pair may have to be compared. Single linkage stores no matrix.

    Parameters
    ----------
    P : array, frame, list of str or dict of str
        A row of allele calls for each sample: numbers, hashes or chewBBACA's codes, with 0 or an
        empty cell for a missing call. Or aligned sequences, whole or with a letter in each cell,
        in which only A, C, G and T or U count. Or what `io.read_profiles` gave.
    linkage : {"single", "complete", "average", "weighted", "ward"}
        As for `from_points`.
    min_called : float
        A sample with a smaller share of its loci called stays in the result, unlinked. It would
        be close to everything, and chain unrelated clusters.
    scaled : bool
        Scale each count up from the loci that the two share to the whole scheme.
    up_to : float
        Build the hierarchy only up to this distance, which is far quicker.
    add_to : Hierarchy
        An earlier hierarchy of some of these samples, as for `from_points`.
    ids : sequence of ids
        By default a pandas index or a dict's keys, or else the positions.
    threads, progress
        As for `from_points`.

    Examples
    --------
    >>> from_profiles([[1, 1, 1], [1, 2, 1], [3, 2, 0]], min_called=0.5).links.level.tolist()
    [1.0, 1.0]
    """
    from tanglewood._kinds.profiles import Profiles

    kind = Profiles(linkage=linkage, min_called=min_called, scaled=scaled, up_to=up_to)
    with Workers(threads, progress) as workers:
        return Hierarchy(added_to(_earlier(add_to), kind, P, ids, workers).read_from(P))


def from_pairs(
    a: Data,
    b: IdList | None = None,
    *,
    distance: Scores | None = None,
    similarity: Scores | None = None,
    columns: Columns | None = None,
    linkage: ListedLinkage = "single",
    absent: float | None = None,
    support: "Omega | None" = None,
    same: Iterable[tuple[Id, Id]] | None = None,
    different: Iterable[tuple[Id, Id]] | None = None,
    unsure: Iterable[tuple[Id, Id]] | None = None,
    verdicts: Hierarchy | None = None,
    one_per_source: Iterable[str] | None = None,
    ids: IdList | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Cluster items by a list of scored pairs. A pair that is not listed is no link.

    Of repeated pairs the stronger counts. Takes close to linear time in the number of pairs.

    Parameters
    ----------
    a, b : sequence of ids
        The two ends of each pair: integers, text, or tuples of those. Or `a` alone is a frame, or
        what `io.read_pairs` gave.
    distance, similarity : sequence of float, or the name of a column
        Exactly one of the two. An infinite distance, or a similarity of -inf, is no link.
    columns : list of str
        The two ends in a table, or four for two (source, id) ends. By default they are found.
    linkage : {"single", "complete", "average"}
        Under complete linkage, two clusters merge only if all their pairs are listed. Both it and
        average linkage hold all the pairs in memory. Ties go to the smallest ids.
    absent : float
        Average linkage needs it: the value of a pair that is not listed, no stronger than any that
        is. Nothing merges at that level, so clusters with no pair between them stay apart.
    support : motif or list of motifs
        Join items only through a whole copy of a motif, at the level of its weakest pair.
    same, different : list of pairs of ids
        Reviewers' verdicts. The `same` pairs are linked first, at distance 0 or similarity inf.
        Then all links follow, strongest first, but none that would join a `different` pair.
    unsure : list of pairs of ids
        Pairs whose earlier verdict is withdrawn.
    verdicts : Hierarchy
        An earlier hierarchy, whose verdicts hold unless a pair is in one of those three lists. A
        verdict on an item that has gone waits for its return.
    one_per_source : list of str
        In the same way, join no two records of one of these sources. Ids must be (source, id).
    ids : sequence of ids
        All items, which may include some that are in no pair. By default, the sorted ends.
    threads, progress
        As for `from_points`.

    References
    ----------
    Osipov, Sanders and Singler, *The Filter-Kruskal Minimum Spanning Tree Algorithm*.

    Examples
    --------
    >>> h = from_pairs(["a", "b", "c"], ["b", "c", "d"], similarity=[60, 80, -3])
    >>> h.cut(at=70).tolist()
    [1, 0, 0, 2]
    """
    kind, batches = given_pairs(a, b, distance, similarity, columns)
    kind = replace(kind, linkage=linkage, absent=absent)
    if support is not None:
        from tanglewood.motifs._motif import checked_scheme

        kind = kind.supported_by(checked_scheme(support))
    exclusion = getattr(batches, "exclusion", None)
    earlier = _earlier(verdicts, "verdicts")
    judged = accumulated(earlier, same, different, unsure, exclusion)
    has_verdicts = same is not None or different is not None or n_verdicts(earlier) > 0
    kind = kind.ruled_by(has_verdicts, one_per_source)
    with Workers(threads, progress) as workers:
        return Hierarchy(kind.build(batches, ids, workers, judged).read_from(batches))


def from_pair_batches(
    batches: Iterable[tuple[IdList, IdList, ArrayLike]],
    *,
    similarity: bool = False,
    ids: IdList | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Do what `from_pairs` does, for batches of ``(a, b, values)`` that are read only once.

    Memory grows with the items and the largest batch, not with the number of pairs.

    Parameters
    ----------
    similarity : bool
        Higher values mean closer. By default they are distances.
    ids, threads, progress
        As for `from_pairs`.

    Examples
    --------
    >>> from_pair_batches([([1], [2], [0.5]), ([2], [3], [1.5])]).merge_level(1, 3)
    1.5
    """
    with Workers(threads, progress) as workers:
        return Hierarchy(Pairs(is_similarity=bool(similarity)).build(iter(batches), ids, workers))


def combine(
    hierarchies: Iterable[Hierarchy], *, ids: IdList | None = None, threads: int | None = None
) -> Hierarchy:
    """Give the hierarchy of all the pairs behind several hierarchies, without those pairs.

    Parameters
    ----------
    hierarchies : iterable of Hierarchy
        Of plain pairs, on one scale: any other kind would lack the links between the parts. Their
        ids match by their text.
    ids, threads
        As for `from_pairs`.

    Examples
    --------
    >>> old, new = from_pairs([1], [2], distance=[5]), from_pairs([2], [3], distance=[7])
    >>> combine([old, new]) == from_pairs([1, 2], [2, 3], distance=[5, 7])
    True
    """
    exclusions = Exclusions()
    with Workers(threads) as workers:
        record = combined((exclusions.noted(part._record) for part in hierarchies), ids, workers)
    return Hierarchy(exclusions.put_into(record))


def from_network(
    G: Data,
    omega: "Omega" = "triangle",
    *,
    score: Literal["count", "any", "normalized"] = "count",
    linkage: ListedLinkage = "single",
    absent: float | None = None,
    bipartite: bool = False,
    weight: str | None = None,
    ids: IdList | None = None,
    max_seconds: float | None = MAX_SECONDS,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Cluster a network's vertices by the motif copies that hold both ends of a pair.

    Copies need not be induced, and the two vertices need not be adjacent. Loops, repeats and
    edge weights play no part. Direction counts only for a motif with arrows.

    Parameters
    ----------
    G : graph, sparse array, (m, 2) array or frame
        A NetworkX or igraph graph, a SciPy adjacency array, edges as pairs of ids, or what
        `io.read_network` gave. A frame's ends are found as a file's are.
    omega : motif, list of motifs, or dict of motif to weight
        See `tanglewood.motifs.Motif`. Weights run from 1e-100 to 1e100, and isomorphic motifs add
        theirs. An infinite family implies ``score="any"``.
    score : {"count", "any", "normalized"}
        A pair's level: its weighted number of copies W; 1 if any copy holds it; or
        W / sqrt(s(u) s(v)), where s is the row sum of W.
    linkage : {"single", "complete", "average"}
        As for `from_pairs`, on those levels. All but single hold every pair that has one.
    absent : float
        Under average linkage, the value of a pair that no copy holds. By default 0.
    bipartite : bool
        The first ends of a list of edges, or the rows of a matrix of any shape, are one side, and
        the others another. Ids are then ``(0, id)`` and ``(1, id)``. Give a motif such as "C4".
    weight : str
        Keep the edges' weights for `community_labels`, as `communities` reads them. An edge of
        weight zero is then no edge.
    ids : sequence of ids
        For a list of edges, all the vertices. Otherwise, the names of the vertices in order.
    max_seconds : float or None
        Refuse a job that a sample says would take longer: by default an hour. None is no limit.
    threads, progress
        As for `from_points`. The bar shows the estimate.

    Returns
    -------
    Hierarchy
        Of similarities. It keeps the edges, so that `Hierarchy.why` can show a copy.

    Raises
    ------
    TooLargeError
        Past `max_seconds`, or if a count is too large for a level to hold exactly.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Definitions 3.1 and 6.5.

    Examples
    --------
    >>> edges = [(0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (3, 4)]
    >>> h = from_network(edges, "triangle")
    >>> h.cut(at=1).tolist(), h.cut(at=2).tolist()
    ([0, 0, 0, 0, 1], [0, 0, 1, 2, 3])
    """
    from tanglewood._kinds.network import Network
    from tanglewood.motifs._motif import checked_scheme

    kind = Network(
        score=score,
        linkage=linkage,
        absent=absent,
        bipartite=bipartite,
        weight=weight,
        motifs=checked_scheme(omega).described(),
    )
    with Workers(threads, progress) as workers:
        return Hierarchy(kind.build(G, ids, workers, max_seconds).read_from(G))


def communities(
    G: Data,
    omega: "Omega" = "triangle",
    *,
    weight: str | None = "weight",
    resolution: float = 1,
    bipartite: bool = False,
    ids: IdList | None = None,
    max_seconds: float | None = MAX_SECONDS,
    threads: int | None = None,
    progress: bool = False,
) -> list[set[Id]]:
    """Split a network into connected communities, largest first, with every vertex in one.

    This is `community_labels` of `from_network` with ``score="normalized"``. There is no seed, and
    no order of the input matters; ids break the ties that the graph's shape leaves. Unlike a flat
    motif scheme, it is neither functorial nor excisive.

    Parameters
    ----------
    omega : motif, list of motifs, or dict of motif to weight
        The motifs whose hierarchy it starts from. For a bipartite network, pass ``"C4"``.
    weight : str or None
        The attribute or column that weighs the edges; a sparse array's values are its "weight".
        Only that name may be absent, and only if no other attribute holds numbers that differ.
        Repeated edges add up, and zero is no edge. None makes each edge weigh 1.
    resolution : float
        A factor on the resolution that is chosen from the graph. Above 1 gives smaller parts.
    G, bipartite, ids, max_seconds, threads, progress
        As for `from_network`.

    Returns
    -------
    list of set
        The ids in each community, as NetworkX's functions give them.

    References
    ----------
    Traag, Waltman and van Eck, *From Louvain to Leiden: guaranteeing well-connected communities*.

    Examples
    --------
    >>> communities([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3), (5, 6)])
    [{3, 4, 5, 6}, {0, 1, 2}]
    """
    from tanglewood._answers.communities import checked_resolution, labels_of_communities

    factor = checked_resolution(resolution)
    running: Rules = {"max_seconds": max_seconds, "threads": threads, "progress": progress}
    h = from_network(
        G, omega, score="normalized", bipartite=bipartite, weight=weight, ids=ids, **running
    )
    return groups_of_labels(h._record, labels_of_communities(h._record, factor, threads))


def community_labels(h: Hierarchy, *, resolution: float = 1) -> Int64s:
    """Label the communities of a hierarchy from `from_network`, numbered as `cut` numbers them.

    It starts from small nodes of the tree, chooses a resolution from the graph, scales that by
    `resolution`, and raises modularity by Leiden's steps. By default, plain modularity is
    never below that of any set of tree nodes. Any motifs and score will do. Edge weights
    count if `from_network` kept them.

    Examples
    --------
    >>> edges = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3), (5, 6)]
    >>> community_labels(from_network(edges, "triangle", score="normalized")).tolist()
    [1, 1, 1, 0, 0, 0, 0]
    """
    from tanglewood._answers.communities import checked_resolution, labels_of_communities

    return labels_of_communities(h._record, checked_resolution(resolution), None)


def from_linkage(
    Z: ArrayLike, *, ids: IdList | None = None, threads: int | None = None, progress: bool = False
) -> Hierarchy:
    """Take over a SciPy linkage matrix of any monotone method: average, complete, Ward, single.

    Merge levels are the cophenetic distances, and nested merges of equal height become one. Each
    of `Hierarchy.links` stands for a merge, and its ends are the two clusters' smallest ids.

    Parameters
    ----------
    Z : (n - 1, 4) array
        A row of infinite height is no link.
    ids, threads, progress
        As for `from_points`.

    Raises
    ------
    ValueError
        If `Z` is no tree, a size is wrong, or a merge lies below one that it contains, as can
        happen with the centroid and median methods.

    Examples
    --------
    >>> h = from_linkage([[0, 1, 1.0, 2], [2, 3, 2.5, 3]], ids=["a", "b", "c"])
    >>> h.merge_level("a", "c")
    2.5
    """
    with Workers(threads, progress) as workers:
        return Hierarchy(Linkage().build(Z, ids, workers))


def from_newick(text: str, *, threads: int | None = None, progress: bool = False) -> Hierarchy:
    """Cluster the leaves of any Newick tree by single linkage on the paths between them.

    Takes close to linear time, with no matrix. Ids are the leaves' names, as text and in the order
    written. Several trees make a forest. Comments and the labels of inner nodes are skipped.

    Parameters
    ----------
    text : str
        The tree itself, not the name of a file. A negative branch counts as 0, with a warning.
    threads, progress
        As for `from_points`.

    Raises
    ------
    ValueError
        If the text is malformed, a leaf has no name or a repeated one, or a branch length is
        missing. The message gives the line and column.

    Examples
    --------
    >>> h = from_newick("((a:1,b:2):1,c:4);")
    >>> h.merge_level("a", "b"), h.merge_level("b", "c")
    (3.0, 6.0)
    """
    from tanglewood.io._newick import read_newick

    if not isinstance(text, str | Branches):
        raise ValueError(
            f"text must be Newick text, got {type(text).__name__}; read the file first"
        )
    with Workers(threads, progress) as workers:
        return Hierarchy(
            Newick().build(read_newick(text) if isinstance(text, str) else text, workers)
        )
