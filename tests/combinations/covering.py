"""Choosing few cases that hold every two values together, through each interface."""

import functools
import itertools
import random

from tests.combinations.features import FEATURES, SHAPING, Case, refusals_of

OTHERS = [name for name in FEATURES if name not in SHAPING]
TRIES = 12


@functools.cache
def shapes():
    """List each way to shape a case, as the values that each feature may then have."""
    cases = [Case()]
    for name in SHAPING:
        values, applies = FEATURES[name]
        cases = [
            Case(case, **{name: one}) for case in cases for one in values if applies(case, one)
        ]
    return [
        {name: [value] for name, value in case.items()}
        | {
            name: [one for one in FEATURES[name].values if FEATURES[name].applies(case, one)]
            for name in OTHERS
        }
        for case in cases
    ]


def pairs_in(options):
    """Give each two values that a shape allows, after its interface."""
    values = [(name, one) for name in FEATURES if name != "interface" for one in options[name]]
    interface = ("interface", options["interface"][0])
    return {
        (interface, one, other)
        for one, other in itertools.combinations(values, 2)
        if one[0] != other[0]
    }


def pairs_of(case):
    return pairs_in({name: [value] for name, value in case.items()})


def completions(wanted, rng):
    """Yield cases that have the wanted values, ever plainer, so that few need be refused."""
    fitting = [shape for shape in shapes() if all(value in shape[name] for name, value in wanted)]
    for attempt in range(3 * TRIES if fitting else 0):
        shape, plainness = rng.choice(fitting), attempt // TRIES / 2
        case = Case(
            (name, values[0] if rng.random() < plainness else rng.choice(values))
            for name, values in shape.items()
        )
        case["dask"] &= rng.random() < 0.3  # it is slow
        yield Case(case, **dict(wanted))


def case_with(wanted, rng, merit=lambda case: 0):
    """Find a case that has some values: one that runs, if there is any."""
    running, refused = [], None
    for case in completions(wanted, rng):
        if not refusals_of(case):
            running.append(case)
        elif refused is None or len(refusals_of(case)) <= len(refusals_of(refused)):
            refused = case
        if len(running) == 4:
            break
    return max(running, key=merit) if running else refused


@functools.cache
def all_pairs():
    """Cover every two values. A case that is refused covers only the two that it was made for."""
    rng, cases = random.Random(0), []
    left = set().union(*map(pairs_in, shapes()))
    for wanted in sorted(left, key=repr):
        if wanted in left:
            cases.append(case := case_with(wanted, rng, lambda case: len(pairs_of(case) & left)))
            left.difference_update([wanted] if refusals_of(case) else pairs_of(case))
    return cases


def some_triples(count, seed):
    """Yield cases for triples of values, none of them a default, that are drawn at random."""
    rng = random.Random(seed)
    while count:
        shape = rng.choice(shapes())
        unusual = [
            (name, one) for name, values in shape.items() for one in values[name in OTHERS :]
        ]
        wanted = rng.sample(unusual, 3)
        if len(dict(wanted)) == 3:
            count -= 1
            yield case_with([("interface", shape["interface"][0]), *wanted], rng)
