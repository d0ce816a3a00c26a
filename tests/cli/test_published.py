"""The command on real files, against their published or independently derived answers."""

import gzip
from pathlib import Path

import pandas as pd
import pytest

import tanglewood as tw

pytestmark = pytest.mark.usefixtures("shared")

LISTERIA = "0,1,4,7,14,15,150", [764, 695, 556, 484, 373, 345, 52]
YERSINIA = "--at 0,2,5,10,20,50,100,200"
SPLINK = "--similarity match_probability --at 0.01,0.1,0.5,0.9,0.99,0.999"


def text_table(path):
    return pd.read_csv(path, sep="\t" if ".tsv" in path else ",", dtype=str, keep_default_na=False)


def total(path="h.tw"):
    return tw.load(path).links.level.sum()


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


def test_listeria_matrix(command):
    path = "data/matrices/listeria_hamming.tsv.gz"
    found = command(f"matrix {path} --at {LISTERIA[0]} --save h.tw --summary s.csv")
    assert found.counts == LISTERIA[1]
    names = text_table("data/profiles/listeria_single_linkage.tsv")
    for at in (0, 1, 4, 7, 15, 150):
        assert found.table[f"cluster_{at}"].tolist() == names[f"t{at}"].tolist()
    assert total() == 63_835
    summary = pd.read_csv("s.csv").groupby("at")[["size", "widest"]].max().loc[[4, 7, 15]]
    assert summary.to_numpy().tolist() == [[37, 10], [37, 19], [51, 32]]
    assert "sample_0133 - sample_0134 at 1" in command("why h.tw sample_0133 sample_0134").out
    assert command(f"matrix {path} --at {LISTERIA[0]}").out == found.out


def test_listeria_profiles(command):
    found = command(
        f"profiles data/profiles/listeria_alleles.tsv.gz --min-called 0.95 --at {LISTERIA[0]}"
    )
    assert found.counts == [count + 4 for count in LISTERIA[1]]
    assert all(f"sample_0{number}" in found.err for number in (183, 184, 317, 329))
    assert (found.table["called"].astype(float) < 0.95).sum() == 4


def test_listeria_keeps_another_tools_names(command):
    line = "matrix data/matrices/listeria_hamming.tsv.gz --at 4,7,15"
    line += " --previous data/profiles/listeria_previous_names.tsv"
    found = command(line + " --previous-columns 4=MST-4x1.0,7=mst-7x1.0")
    assert found.table.set_index("id").loc["sample_0504"].tolist()[:2] == [
        "cluster_82",
        "cluster_65",
    ]
    assert "no column cluster_15" in found.err
    assert command(line + " --previous-columns 3,4,").out == found.out


def test_yersinia_week_by_week(command):
    path = "data/profiles/yersinia_cgmlst.tsv.gz"
    with gzip.open(path) as lines:
        Path("early.tsv").write_bytes(b"".join(lines.readlines()[:3000]))
    early = command(f"profiles early.tsv --min-called 0 {YERSINIA}")
    assert early.counts == [2688, 2109, 1694, 1444, 1123, 740, 583, 498]
    Path("early.csv").write_text(early.out)
    late = command(
        f"profiles {path} --min-called 0 {YERSINIA} --previous early.csv "
        "--changes c.csv --save h.tw"
    )
    assert late.counts == [3776, 2772, 2137, 1789, 1336, 834, 640, 528]
    assert total() == 290_690
    held = late.table[:2999].filter(like="cluster").nunique().tolist()
    assert held == [2684, 2094, 1679, 1419, 1112, 732, 577, 487]
    merges = text_table("c.csv").query("at == '10.0' and change == 'merged'")
    assert merges["previous"].str.count(";").sum() == 1444 - 1419
    assert all(merges["joined_by"])
    is_good = late.table["called"].astype(float) >= 0.95
    kept = late.table[is_good].filter(like="cluster").nunique().tolist()
    assert kept == [3572, 2658, 2077, 1749, 1304, 807, 619, 511]
    strict = command(f"profiles {path} --min-called 0.95 {YERSINIA}").counts
    assert [count - 257 for count in strict] == [3578, 2664, 2090, 1763, 1311, 825, 637, 530]


@pytest.mark.parametrize(
    ("lines", "heights"),
    [
        (
            ["profiles profiles/gas_profiles.tsv", "matrix matrices/gas_basic.tsv"],
            "0 0 0 1 1 2 3 3 6",
        ),
        (["matrix matrices/gas_five.tsv"], "17 21 21 28"),
        (
            ["matrix matrices/gas_sorted.tsv", "matrix matrices/gas_shuffled.tsv"],
            "10 11 11 12 66 67 68 79 105",
        ),
        (
            [
                "profiles profiles/distle_hashes.tsv",
                "matrix matrices/distle_hashes_lower.phylip",
                "matrix matrices/distle_hashes_square.phylip",
            ],
            "0 1",
        ),
        (
            ["profiles profiles/chewbbaca_small.tsv", "matrix matrices/chewbbaca_small_dists.tsv"],
            "0 0 0 0 3 3 3 4 4",
        ),
        (
            [
                "profiles matrices/snpdists_good.fasta",
                "matrix matrices/snpdists_good_square.tsv",
                "matrix matrices/snpdists_good_lower.csv",
                "matrix matrices/snpdists_good_molten.csv",
            ],
            "1 2 3",
        ),
        (
            ["profiles matrices/snpdists_ambig.fasta", "matrix matrices/snpdists_ambig_acgt.tsv"],
            "0 0 1 2",
        ),
        (["matrix matrices/snpdists_ambig_all.tsv"], "0 2 3 4"),
    ],
)
def test_small_files_give_their_heights(command, lines, heights):
    built = []
    for name, path in map(str.split, lines):
        command(f"{name} data/{path} --save h.tw" + " --min-called 0" * (name == "profiles"))
        command(f"verify h.tw data/{path}")
        built.append(tw.load("h.tw"))
        assert built[-1].links.level.tolist() == list(map(float, heights.split()))
        assert built[-1] == built[0]


@pytest.mark.parametrize(
    ("line", "at", "counts", "height"),
    [
        (
            "profiles profiles/distle_codes.tsv.gz --min-called 0",
            "0,5,10,50,100",
            [10, 8, 7, 6, 5],
            8470,
        ),
        ("matrix matrices/distle_codes_lower.phylip", "0,5,10,50,100", [10, 8, 7, 6, 5], 8470),
        (
            "profiles matrices/fastbaps_alignment.fasta.gz --min-called 0",
            "0,1,2,5,12",
            [515, 436, 379, 264, 156],
            6233,
        ),
        (
            "matrix matrices/fastbaps_tree.nwk",
            "5e-4,.001,.002,.005",
            [437, 388, 277, 155],
            2.803735,
        ),
        *(
            (f"matrix matrices/mash_zika_{name}", ".001,.002,.003,.004", [11, 8, 5, 2], 0.02776563)
            for name in ("triangle.phylip", "dist.tsv", "table.tsv")
        ),
        (
            "points points/geonames_cities15000.csv.gz --metric great_circle",
            "10,25,50,100",
            [20_453, 10_826, 4139, 1122],
            883_608.712,
        ),
    ],
)
def test_counts_and_total_heights(command, line, at, counts, height):
    assert command(f"{line.replace(' ', ' data/', 1)} --at {at} --save h.tw").counts == counts
    assert total() == pytest.approx(height, rel=1e-6)


def test_the_genomic_address_services_partitions(command):
    found = command("matrix data/matrices/gas_five.tsv --at 45,40,35,30,25,20,15,10,5,0").table
    published = text_table("data/matrices/gas_five_clusters.tsv")
    for level in range(1, 11):
        assert same_partition(found.iloc[:, level], published[f"level_{level}"])


def test_a_tree_with_all_listeria_samples(command):
    assert len(command("matrix data/matrices/listeria_mstreev2.nwk --at 7").table) == 861


@pytest.mark.parametrize(
    ("name", "packed", "f1", "supported", "supported_f1"),
    [
        (
            "fake1000",
            "",
            "0.2028 0.9046 0.9288 0.8902 0.7816 0.6397",
            [292, 390, 414, 498, 603, 713],
            "0.5665 0.8867 0.8664 0.7776 0.6424 0.4677",
        ),
        (
            "febrl3",
            ".gz",
            "0.7107 0.9613 0.9861 0.9769 0.9644 0.9405",
            [2180, 2390, 2458, 2537, 2612, 2707],
            "0.8255 0.9405 0.9492 0.9338 0.9158 0.8889",
        ),
    ],
)
def test_splinks_own_labels(command, name, packed, f1, supported, supported_f1):
    def scores(outcome):
        return " ".join(line[-6:] for line in outcome.err.splitlines() if ": at " in line)

    truth = f"data/pairs/{name}_truth.csv"
    line = f"pairs data/pairs/{name}_pairs.csv{packed} {SPLINK} --items {truth} --truth {truth}"
    found = command(line)
    published = text_table(f"data/pairs/{name}_splink_clusters.csv{packed}")
    assert sorted(found.table.to_numpy().tolist()) == sorted(published.to_numpy().tolist())
    assert scores(found) == f1
    found = command(line + " --support triangle")
    assert (found.counts, scores(found)) == (supported, supported_f1)


@pytest.mark.parametrize(
    "name",
    [
        *("fcps_chainlink", "fcps_hepta", "fcps_lsun", "fcps_twodiamonds"),
        *("sipu_spiral", "sipu_aggregation", "sipu_jain"),
    ],
)
def test_benchmark_points(command, name):
    published = text_table(path := f"data/points/{name}.csv")
    columns, k = ",".join(published.columns[:-2]), published["single_linkage"].nunique()
    found = command(f"points {path} --columns {columns} --n-clusters {k}")
    assert same_partition(found.table["cluster"], published["single_linkage"])
    assert "--columns" in command(f"points {path} --n-clusters {k}", status=2).err


@pytest.mark.parametrize(
    ("name", "n_vertices", "n_records", "forest"),
    [
        ("email-Eu-core.txt.gz", 1005, 25_571, (874, 22_191)),
        ("facebook_combined.txt.gz", 4039, 88_234, (3962, 167_585)),
        ("email-Enron.txt.gz", 36_692, 367_662, (24_055, 216_698)),
        ("football.gml", 115, 616, (114, 650)),
        ("polblogs.gml.gz", 1490, 19_089, None),
        ("yeast-vonmering.tsv.gz", 2617, 11_855, None),
        ("foodweb-baydry.konect", 128, 2137, None),
        ("celegansneural.gml", 297, 2359, None),
        ("chesapeake.mtx", 39, 170, None),
        ("Ragusa16.mtx", 24, 81, None),
    ],
)
def test_networks(command, name, n_vertices, n_records, forest):
    assert f" {n_records:,} edges" in command(f"network data/graphs/{name} --save h.tw").err
    h = tw.load("h.tw")
    assert len(h) == n_vertices
    assert forest in (None, (h.links.level.size, total()))


def test_one_network_in_three_formats(command):
    for suffix in ("gml", "graphml", "net"):
        command(f"network data/graphs/lesmis.{suffix} --save {suffix}.tw")
    assert tw.load("gml.tw") == tw.load("graphml.tw") == tw.load("net.tw")
    assert "Valjean" in tw.load("net.tw").ids
    command("verify gml.tw data/graphs/lesmis.net")


@pytest.mark.parametrize(
    ("graph", "labels"),
    [
        ("email-Eu-core.txt.gz", "email-Eu-core-department-labels.txt"),
        ("yeast-vonmering.tsv.gz", "yeast-vonmering-classes.tsv"),
    ],
)
def test_label_files_serve_as_items_and_truth(command, graph, labels):
    labels = f"data/graphs/{labels}"
    found = command(f"network data/graphs/{graph} --items {labels} --truth {labels}")
    assert "f1" in found.out
    assert "warning" not in found.err
