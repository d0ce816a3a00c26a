"""4-cycles around hubs that share many neighbours, where most pairs are never visited."""

import pickle

import networkx as nx
import numpy as np
import pytest

import tanglewood as tw
from tanglewood import motifs
from tanglewood._engines.motifs import four_cycles
from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.normalizing import normalized, partial_row_sums
from tanglewood._engines.motifs.pair_weights import forest_of_job
from tanglewood._inputs.graphs import checked_network
from tanglewood._kinds.network import planned
from tanglewood._runtime.arrays import join_links
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.workers import Workers
from tanglewood.motifs._motif import checked_scheme
from tests.engines.motifs.test_counts import THIRDS, hierarchy_of, normalised
from tests.motifs.reference import literal_weights


def planner(graph, omega, effort):
    network = checked_network(graph, None, effort.workers)
    return planned(network, checked_scheme(omega), "count", effort)


def shared_leaves(n_hubs, n_leaves):
    hubs, leaves = np.divmod(np.arange(n_hubs * n_leaves), n_leaves)
    return np.column_stack([hubs, n_hubs + leaves])


@pytest.mark.parametrize("seed", range(16))
def test_the_forest_is_that_of_a_literal_count(seed, monkeypatch):
    monkeypatch.setattr(four_cycles, "_LEAST_HUB_DEGREE", 3)
    monkeypatch.setattr(four_cycles, "_FEW_PATHS", 1)
    rng, n_hubs = np.random.default_rng(seed), 2 + seed % 2
    graph = nx.gnm_random_graph(34, seed, seed=seed)
    spokes = shared_leaves(n_hubs, 34 - n_hubs)
    graph.add_edges_from(rng.permutation(34)[spokes[rng.random(len(spokes)) < 0.92]].tolist())
    omega = [{"C4": 1}, {"triangle": 2, "C4": 0.5}, {"C4": 1, "edge": 4}][seed % 3]
    weights = sum(weight * literal_weights(graph, name) for name, weight in omega.items())
    assert np.array_equal(motifs.pair_weights(graph, omega).toarray(), weights)
    assert tw.from_network(graph, omega) == hierarchy_of(weights, graph)
    expected = hierarchy_of(normalised(weights), graph)
    assert tw.from_network(graph, omega, score="normalized") == expected
    with Workers(1) as workers:
        effort = Effort(workers)
        job = pickle.loads(pickle.dumps(planner(graph, omega, effort).job()))
        assert job.four_cycles
        sums = [partial_row_sums(job, effort, one) for one in THIRDS]
        job = normalized(job, effort, sums)
        a, b, level = join_links(forest_of_job(job, effort, one) for one in THIRDS)
    assert tw.from_pairs(a, b, similarity=-level, ids=range(34)) == expected


@pytest.mark.parametrize("variant", ["bare", "pendants", "matching", "items"])
@pytest.mark.parametrize("n_hubs", [2, 3])
def test_the_work_grows_with_the_leaves_and_not_their_pairs(n_hubs, variant):
    def seconds(n):
        leaves = np.arange(n_hubs, n_hubs + n)
        more = {
            "bare": np.empty((0, 2), int),
            "pendants": np.c_[leaves, leaves + n],
            "matching": leaves.reshape(-1, 2),
            "items": np.c_[leaves, 2 * n + leaves // 5],
        }[variant]
        return motifs.estimate_seconds(np.vstack([shared_leaves(n_hubs, n), more]), "C4", threads=1)

    assert seconds(12_000) < 5 * seconds(3000)


def test_two_hubs_of_50_000_leaves():
    edges = shared_leaves(2, 50_000)
    levels = tw.from_network(edges, "C4", max_seconds=1).links.level
    assert levels.tolist() == [50_000 * 49_999 // 2] + [49_999] * 50_000
    assert sum(map(len, tw.communities(edges, "C4", max_seconds=1))) == 50_002
    with pytest.raises(TooLargeError, match="max_seconds"):
        motifs.pair_weights(edges, "C4", max_seconds=1, threads=1)
