"""How a saved file holds JSON and ids in arrays, and how a reader says that one is damaged."""

import json
from typing import Any, TypeAlias

import numpy as np

from tanglewood._ids.id_types import objects
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._runtime.arrays import Array

Arrays: TypeAlias = dict[str, Array]
Json: TypeAlias = Any  # whatever a file holds: its reader checks it


def expect(condition: object, otherwise: str) -> None:
    """Refuse a file that breaks a rule of the format."""
    if not condition:
        raise ValueError(otherwise)


def as_json(value: Json) -> Array:
    """Write a value as JSON, in an array of bytes."""
    return np.frombuffer(json.dumps(value, default=np.generic.item).encode(), np.uint8)


def from_json(array: Array) -> Json:
    """Undo `as_json`."""
    return json.loads(array.tobytes())


def stored_ids(ids: Array) -> Array:
    """Keep integers as they are, and any other ids as JSON."""
    return as_json(ids.tolist()) if ids.dtype == object else ids


def restored_ids(array: Array, what: str) -> Ids:
    """Undo `stored_ids`, and check that the ids are distinct and of one type."""
    otherwise = f"its {what} have the wrong type"
    expect(array.ndim == 1 and array.dtype in (np.int64, np.uint8), otherwise)
    if array.dtype == np.int64:
        return checked_ids(array, name=what)
    ids = from_json(array)
    expect(isinstance(ids, list), otherwise)
    if ids and isinstance(ids[0], list):  # JSON has no tuples
        expect(set(map(type, ids)) == {list}, otherwise)
        ids = list(map(tuple, ids))
    if ids and isinstance(ids[0], str | tuple) and (found := Ids(objects(ids))).are_distinct:
        return found
    return checked_ids(ids, name=what)
