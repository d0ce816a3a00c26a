"""The ledger: a third run, after some pairs and items have changed twice."""

import pickle

import numpy as np

import tanglewood as tw
from benchmarks.growth import RNG, door
from benchmarks.pairs import as_text, random_pairs


def runs(n):
    """Give the third run before it is named, the second, and the third."""
    a, b, level = random_pairs(n, 3 * n)
    history = [None]
    for _ in range(3):
        level = np.where(RNG.random(level.size) < 0.02, RNG.random(level.size), level)
        listed = RNG.random(level.size) < 0.98
        h = tw.from_pairs(as_text(a[listed], n), as_text(b[listed], n), distance=level[listed])
        history.append(h.named(at=[0.1, 0.15], pattern="C{at}-{n}", previous=history[-1]))
    return h, history[-2], history[-1]


for name, ask in {
    "named": lambda h, last, _: h.named(at=[0.1, 0.15], previous=last),
    "changes": lambda *runs: runs[-1].changes(),
    "moves": lambda *runs: runs[-1].moves(),
    "history": lambda *runs: runs[-1].history(),
    "history of one item": lambda *runs: runs[-1].history(runs[-1].ids[0]),
    "aliases": lambda *runs: runs[-1].aliases(),
    "address": lambda *runs: runs[-1].table(address=True),
    "save and load": lambda *runs: pickle.loads(pickle.dumps(runs[-1])),
}.items():
    door(f"ledger {name}", 30_000, runs, lambda three, ask=ask: ask(*three))
