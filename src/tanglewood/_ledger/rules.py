"""The options under which a saved run was made, as the command takes them."""

from tanglewood._kinds.record import Record, Rules
from tanglewood._runtime.messages import number

# Nobody need have given these. Under --auto they must hold, since its own defaults differ.
_DEFAULTS = {"min_samples": 1, "score": "count", "no_weights": True}
# Of the options of reading. The kind has the metric and the weights that were used.
_NOT_RULES = ("exclude", "metric", "weight")


def cut_rules(record: Record) -> Rules:
    """Give the options of the cuts that a record carries, as far as they are the same for all."""
    naming = record.naming
    rules: Rules = {} if naming.pattern is None else {"names": naming.pattern}
    if naming.on_merge != "largest":
        rules["on_merge"] = naming.on_merge
    if not naming.cuts or any(cut.how != naming.cuts[0].how for cut in naming.cuts):
        return rules
    rules |= naming.cuts[0].how
    if rules.pop("labels", False):
        rules |= record.inherited.auto or {}
    if "n_clusters" in rules:
        rules["n_clusters"] = (str(rules["n_clusters"]),)
    if at := tuple(number(cut.at) for cut in naming.cuts if cut.at is not None):
        rules["at"] = at
    return rules


def input_rules(record: Record) -> tuple[str, Rules]:
    """Give the command that builds such a record, and its options."""
    source = record.source
    command = source.get("command") or record.kind.reading()[0]
    if record.inherited.input is not None:
        return command, dict(record.inherited.input)
    # It was built in Python, cut again or saved by an earlier release. The kind knows the rest.
    rules = record.kind.rules()
    if options := source.get("options"):
        if options.keys() & {"distance", "similarity"}:
            rules |= {"distance": None, "similarity": None}
        rules |= {name: value for name, value in options.items() if name not in _NOT_RULES}
    unstated = {} if record.inherited.auto else _DEFAULTS
    return command, {
        name: value
        for name, value in rules.items()
        if value is not None and value is not False and value != unstated.get(name)
    }
