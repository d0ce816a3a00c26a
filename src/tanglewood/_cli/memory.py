"""What a run inherits from the saved run before it: each option that decides clusters or names."""

import shlex
from collections.abc import Iterable
from dataclasses import replace

from tanglewood._cli.messages import as_flag, say
from tanglewood._cli.options import Cuts, ReadingOptions, names_in
from tanglewood._kinds.record import Record, Rule, Rules
from tanglewood._ledger.rules import cut_rules, input_rules
from tanglewood._ledger.verdicts import n_lacking_verdicts, n_verdicts
from tanglewood._runtime.messages import counted, number, warn

_CUT_RULES = ("at", "n_clusters", "max_size", "auto", "resolution", "min_size")
_NAME_RULES = ("names", "on_merge")
_READING_RULES = ("missing", "drop_missing")  # the others tell how one file is laid out
_OF_ANY_INPUT = ("linkage", "absent", "min_samples")
_VERDICTS = "verdicts"
_MOST_SHOWN = 12  # entries of a list

# An option is not inherited by a run that changes one of these, which it needs or rules out.
_GIVES_WAY_TO = {
    "at": ("n_clusters", "auto"),
    "max_size": ("n_clusters", "auto"),
    "n_clusters": ("at", "max_size", "auto"),
    "auto": ("at", "max_size", "n_clusters"),
    "resolution": ("at", "max_size", "n_clusters", "auto"),
    "up_to": ("at", "max_size", "n_clusters", "auto"),
    "absent": ("linkage",),
    "min_samples": ("linkage",),
    "p": ("metric",),
    "distance": ("similarity",),
    "similarity": ("distance",),
    "loci": ("columns",),
    "weight": ("no_weights",),
    "no_weights": ("weight",),
}


class Memory:
    """The rules of a previous run, if there is a saved one, and what this run does with each."""

    def __init__(self, previous: Record | None, forget: Iterable[str]) -> None:
        self._previous = previous
        self._forgotten = [name.lstrip("-").replace("-", "_") for name in names_in(forget)]
        self._known = {*_CUT_RULES, *_NAME_RULES, *_READING_RULES}  # which --forget may name
        self._changed: set[str] = set()
        self._inherited: list[str] = []
        self._overruled: list[str] = []

    def cuts(self, given: Cuts, *, is_cut_already: bool) -> Cuts:
        """Complete the options of the cuts and their names."""
        own = {name: getattr(given, name) for name in _NAME_RULES}
        if not is_cut_already:
            at = tuple(map(number, given.thresholds))
            own = {name: getattr(given, name) for name in _CUT_RULES} | own
            own |= {"at": at, "auto": given.auto or None}
        rules = self._settled(own, {} if self._previous is None else cut_rules(self._previous))
        # The library inherits these two by itself, unless it is given others.
        for name, default in (("names", ""), ("on_merge", "largest")):
            if name in self._forgotten:
                rules.setdefault(name, default)
        return replace(given, **rules)

    def input(self, command: str, given: Rules, reading: ReadingOptions) -> Rules:
        """Complete the options that read and build. Only those that have a value come back."""
        own = given | {name: getattr(reading, name) for name in _READING_RULES}
        if self._previous is None:
            return self._settled(own, {})
        saved_command, saved = input_rules(self._previous)
        if saved_command != command:
            shared = {name: saved.pop(name) for name in _OF_ANY_INPUT if name in saved.keys() & own}
            lost = [_spelled(name, value) for name, value in saved.items()]
            if count := n_verdicts(self._previous):
                lost.append(counted(count, "verdict"))
            if lost:
                warn(
                    f"the previous run was of {saved_command}, so this lacks its {', '.join(lost)}"
                )
            saved = shared
        return self._settled(own, saved)

    def keeps_verdicts(self) -> bool:
        """Tell whether the previous run has verdicts that go on."""
        self._known.add(_VERDICTS)
        count, is_kept = n_verdicts(self._previous), _VERDICTS not in self._forgotten
        if count:
            (self._inherited if is_kept else self._overruled).append(counted(count, "verdict"))
        return is_kept and count > 0

    def check_built(self, record: Record, path: str) -> None:
        """Hold a hierarchy that is built already to the previous run, whose rules it cannot take.

        An option can be given again, so its loss is a warning. Verdicts would be lost for good.
        """
        if self._previous is None:
            return
        saved, own = input_rules(self._previous)[1], input_rules(record)[1]
        self._known |= {_VERDICTS, *saved}
        if count := n_lacking_verdicts(record, self._previous):
            if _VERDICTS not in self._forgotten:
                raise ValueError(
                    f"{path} lacks {counted(count, 'verdict')} of the previous run, and cut cannot "
                    "apply any; run pairs with that --previous, or give --forget verdicts"
                )
            self._overruled.append(counted(count, "verdict"))
        lacking = [name for name in saved if _plain(saved[name]) != _plain(own.get(name))]
        self._overruled += [_spelled(one, saved[one]) for one in lacking if one in self._forgotten]
        if lost := [_spelled(one, saved[one]) for one in lacking if one not in self._forgotten]:
            warn(
                f"{path} was built without the previous run's {', '.join(lost)}, so this run and "
                "those that go on from it lack that"
            )

    def tell(self, path: str | None) -> None:
        """Say what was inherited and what was overruled, once all is settled."""
        if strangers := [name for name in self._forgotten if name not in self._known]:
            offered = ", ".join(sorted(self._known)).replace("_", "-")
            raise ValueError(f"--forget names {strangers[0]!r}, but takes only {offered}")
        if self._previous is None:
            if self._forgotten:
                raise ValueError("--forget needs a saved --previous run, to forget its options")
            return
        if n_excluded := self._previous.excluded.hashes.size:
            self._inherited.append(counted(n_excluded, "exclusion"))
        if self._inherited:
            say(f"inherited from {path}: {', '.join(self._inherited)}")
        if self._overruled:
            say(f"overruled: {', '.join(self._overruled)}")

    def _settled(self, given: Rules, saved: Rules) -> Rules:
        self._known |= given.keys()
        rules = {name: value for name, value in given.items() if value not in (None, ())}
        before = {"linkage": "single"} | saved
        self._changed |= {name for name in rules if _plain(rules[name]) != _plain(before.get(name))}
        self._changed |= (saved.keys() - rules.keys()) & set(self._forgotten)
        for name in [name for name in given if name in saved]:
            reasons = [name] if name in rules else [name, *_GIVES_WAY_TO.get(name, ())]
            if self._changed.intersection(reasons):
                self._overruled.append(_spelled(name, saved[name]))
            elif name not in rules:
                rules[name] = saved[name]
                self._inherited.append(_spelled(name, saved[name]))
        return rules


def reading_under(rules: Rules, reading: ReadingOptions) -> ReadingOptions:
    """Put the settled rules among the reading options."""
    return replace(reading, **{name: rules.get(name) for name in _READING_RULES})


def _plain(value: Rule) -> Rule:
    """Give a value as a saved file has it, where a tuple is a list."""
    return list(value) if isinstance(value, tuple) else value


def _spelled(name: str, value: Rule) -> str:
    if isinstance(value, bool):
        return as_flag(name, str(value))
    if isinstance(value, list | tuple):
        if len(value) > _MOST_SHOWN:
            return f"{as_flag(name, '')} ({len(value):,} listed)"
        value = ",".join(map(str, value))
    text = number(value) if isinstance(value, float) else str(value)
    return f"{as_flag(name, '')} {shlex.quote(text)}"
