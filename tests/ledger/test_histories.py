"""Long random histories, played against the literal model. ``TANGLEWOOD_CASES`` asks for more."""

import os
import pickle
import random
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tests.ledger.model import Model
from tests.reference import naive_ruled

N_HISTORIES = int(os.environ.get("TANGLEWOOD_CASES", 12))
N_RUNS = 40
POOL = [f"item{number:02}" for number in range(18)]
STEPS = ["add", "change", "drop", "back"] * 2
STEPS += ["exclude", "reinstate", "threshold", "verdict", "undo"]


def rows_of(frame, *columns):
    cells = frame[list(columns)].astype(object)
    return list(cells.where(cells.notna(), None).itertuples(index=False, name=None))


def bytes_of(h):
    h.save("h.tw")
    with zipfile.ZipFile("h.tw") as archive:
        return b"".join(map(archive.read, archive.namelist()))


class Job:
    """A recurring job on points of a line, whose pairs are listed. It knows its own rules."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.places = {item: rng.randrange(40) for item in POOL[:8]}  # what the source holds
        self.away, self.before = {}, dict(self.places)
        self.at, self.min_size = 2, rng.choice([1, 1, 2])
        self.excluded, self.verdicts = set(), {}
        self.model = Model(rng.choice([None, "C{n}"]), rng.choice(["largest", "oldest"]))
        self.h, self.had, self.news = None, {}, {}

    def some(self, items, most):
        return self.rng.sample(sorted(items), min(len(items), self.rng.randint(1, most)))

    def add(self):
        for item in self.some(set(POOL) - {*self.places, *self.away}, 2):
            self.places[item] = self.rng.randrange(40)

    def change(self):
        for item in self.some(self.places, 2):
            self.places[item] = self.rng.randrange(40)

    def drop(self):
        for item in self.some(self.present - {min(self.present)}, 4):
            self.away[item] = self.places.pop(item)

    def back(self):
        for item in self.some(self.away, 5):
            self.places[item] = self.away.pop(item)

    def undo(self):
        self.places |= {item: x for item, x in self.before.items() if item in self.places}

    def exclude(self):
        self.news["exclude"] = self.some({*self.places, *self.away} - {min(self.present)}, 1)
        for item in self.news["exclude"]:
            self.excluded.add(item)
            self.model.exclude(item)
            self.verdicts = {pair: one for pair, one in self.verdicts.items() if item not in pair}

    def reinstate(self):
        self.news["reinstate"] = self.some(self.excluded, 2)
        self.excluded -= set(self.news["reinstate"])

    def threshold(self):
        self.at = self.rng.choice([1, 2, 3, 5])

    def verdict(self):
        """Judge a pair again, or a new one. Pairs share no item, so none contradict."""
        free = self.present - {item for pair in self.verdicts for item in pair}
        offered = list(self.verdicts)
        if len(free) > 1:
            offered.append(tuple(self.rng.sample(sorted(free), 2)))
        if offered:
            pair, verdict = (
                self.rng.choice(offered),
                self.rng.choice(["same", "different", "unsure"]),
            )
            self.news[verdict] = [pair[::-1]]
            self.verdicts[pair] = verdict
            self.verdicts = {pair: one for pair, one in self.verdicts.items() if one != "unsure"}

    @property
    def present(self):
        return set(self.places) - self.excluded

    def links(self, items):
        return [
            (abs(self.places[a] - self.places[b]) + 0.5, a, b)
            for a in items
            for b in items
            if a <= b and abs(self.places[a] - self.places[b]) < 6
        ]

    def groups(self):
        order = sorted(self.present)
        links = [(level, order.index(a), order.index(b)) for level, a, b in self.links(order)]
        same, different = (
            [
                list(map(order.index, pair))
                for pair, own in self.verdicts.items()
                if own == verdict and set(pair) <= self.present
            ]
            for verdict in ("same", "different")
        )
        forest = naive_ruled(len(order), links, same, different, [False] * len(order))
        graph = nx.Graph((order[a], order[b]) for a, b, level in forest if level <= self.at)
        graph.add_nodes_from(order)
        return [group for group in nx.connected_components(graph) if len(group) >= self.min_size]

    def run(self, label):
        """Do what a program would: read under the exclusions, pass the verdicts on, and name."""
        news, self.news, last = self.news, {}, self.h
        links = self.links(self.places)
        self.rng.shuffle(links)
        pd.DataFrame(links, columns=["d", "a", "b"])[["a", "b", "d"]].to_csv("p.csv", index=False)
        listed, back = news.pop("exclude", None), news.pop("reinstate", None)
        exclusion = None if last is None else last.exclusion(listed, reinstate=back)
        pairs = tw.io.read_pairs("p.csv", distance="d", exclude=exclusion)
        ids = self.rng.sample(sorted(self.present), len(self.present))
        h = tw.from_pairs(pairs, verdicts=last, ids=ids, **news)
        rules = {"pattern": self.model.pattern, "on_merge": self.model.on_merge}
        options = rules if last is None else {"previous": last}
        self.h = h.named(at=self.at, min_size=self.min_size, label=label, **options)
        self.model.run(self.present, self.groups())

    def check(self, run, last_table):
        h, model = self.h, self.model
        table = dict(rows_of(h.table(), "id", f"cluster_{self.at}"))
        assert table == model.table()
        assert dict(rows_of(h.aliases(), "name", "now")) == model.aliases()
        assert {
            frozenset(row[:2]): row[2] for row in rows_of(h.verdicts(), "a", "b", "verdict")
        } == {frozenset(pair): verdict for pair, verdict in self.verdicts.items()}
        if run:
            self.check_the_account(run, last_table, table)
        self.check_that_a_name_means_one_thing(table)
        content = bytes_of(h)
        assert not [item for item in self.excluded if item.encode() in content]
        return table

    def check_the_account(self, run, last_table, table):
        changes, moves = self.h.changes(), rows_of(self.h.moves(), "id", "was", "now", "cause")
        assert changes.drop(columns=["at", "joined_by"]).to_dict("records") == self.model.changes(
            run
        )
        assert moves == self.model.moves()
        replayed = {item: name for item, name in last_table.items() if item not in self.excluded}
        for item, _, now, cause in moves:
            replayed[item] = now
            if cause == "gone":
                del replayed[item]
        assert replayed == table
        told = {*changes["cluster"], *"; ".join(changes["retired"]).split("; ")}
        erased = {name.text for name in self.model.names if name.is_erased}
        assert {*last_table.values()} ^ {*table.values()} <= {*told, *erased, None}

    def check_that_a_name_means_one_thing(self, table):
        """Without the model: a name passes only to a cluster that holds an item that has had it."""
        self.had = {
            name: items for name, items in self.had.items() if name[:6] not in self.excluded
        }
        for name in set(table.values()) - {None}:
            members = {item for item in table if table[item] == name}
            assert name not in self.had or members & self.had[name]
            self.had[name] = self.had.get(name, set()) | members

    def check_the_history(self):
        history = self.h.history()
        expected = [
            {"run": run + 1, "label": f"night {run}"} | row
            for run in range(len(self.model.tables))
            for row in self.model.changes(run)
        ]
        assert history.drop(columns=["at", "joined_by"]).to_dict("records") == expected
        for name in [name for name in self.model.names if name.is_numbered][::3]:
            is_told = (history["cluster"] == name.text) | history["previous"].str.split("; ").map(
                lambda sources, name=name: name.text in sources
            )
            assert self.h.history(name.text).equals(history[is_told].reset_index(drop=True))
        for item in sorted(self.present) if self.model.pattern else ():
            is_told = [
                item in row.left.split("; ")
                or str(self.model.tables[row.run - 1].get(item)) == row.cluster
                for row in history.itertuples()
            ]
            told = history[np.array(is_told, bool)]
            assert self.h.history(item).to_dict("records") == told.to_dict("records")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("seed", range(N_HISTORIES))
def test_a_long_history_follows_the_model(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job, table = Job(seed), None
    for run in range(N_RUNS):
        if run:
            before = dict(job.places)
            getattr(job, job.rng.choice(STEPS))()
            job.before = before
        job.run(f"night {run}")
        table = job.check(run, table)
        job.h = job.rng.choice([job.h, tw.load("h.tw"), pickle.loads(pickle.dumps(job.h))])
    job.check_the_history()
