"""The ledger by its definitions: one column that keeps every table whole, in dicts and sets."""

from collections import Counter
from itertools import count

EXCLUDED = "(excluded)"
KINDS = ["merged", "split", "restored", "grown", "new", "shrunk", "ended"]


class Name:
    """A name, with its age: a lower one is older."""

    def __init__(self, text, age, is_numbered):
        self.text, self.age, self.is_numbered = text, age, is_numbered
        self.heir = self.retired_in = None
        self.is_erased = False

    def __repr__(self):
        return EXCLUDED if self.is_erased else self.text


class Tombstone:
    """What stands for an excluded item in the earlier tables."""

    def __repr__(self):
        return EXCLUDED


def in_order(items):
    return sorted(items, key=lambda item: (isinstance(item, Tombstone), str(item)))


def cell(values):
    return "; ".join(map(str, values))


class Model:
    def __init__(self, pattern, on_merge):
        self.pattern, self.on_merge = pattern, on_merge
        self.tables = []  # for each run, each item's Name or None
        self.heirs = []  # for each run, the heir of each name that went out of use
        self.names = []

    def exclude(self, item):
        grave = Tombstone()
        for table in self.tables:
            if item in table:
                table[grave] = table.pop(item)
        for name in self.names:
            if not name.is_numbered and item in (name.text, name.text.rpartition(".")[0]):
                name.is_erased = True

    def holders(self, name):
        """Give the items that had a name in the last run that had it."""
        table = next(table for table in self.tables[::-1] if name in table.values())
        return {item for item, own in table.items() if own is name}

    def since(self, item, name):
        return next(run for run, table in enumerate(self.tables) if table.get(item) is name)

    def last_of_line(self, name):
        in_use = set(self.tables[-1].values())
        while name not in in_use and name.heir is not None:
            name = name.heir
        return name

    def claim(self, item):
        """Give an item's name or, if it has none, its last one if that has ended."""
        if self.tables and self.tables[-1].get(item):
            return self.tables[-1][item]
        last = next((table[item] for table in self.tables[::-1] if table.get(item)), None)
        has_ended = last and last not in self.tables[-1].values() and last.heir is None
        return last if has_ended else None

    def strength(self, name, shared):
        """Give the key by which the lowest wins a merge."""
        if self.on_merge == "oldest":
            return (name.age,)
        return -len(shared), min(shared), name.age

    def run(self, items, groups):
        """Name the clusters of a new run. Items in no group are in no cluster."""
        groups = list(map(frozenset, groups))
        shares = {}  # the items that each group has of each name
        for group in groups:
            for item in group:
                if name := self.claim(item):
                    shares.setdefault((group, name), set()).add(item)
        n_parts = Counter(name for _, name in shares)
        splitting = {name for name in self.names if n_parts[name] > 1 or name.is_erased}

        def members(name):
            if name in self.tables[-1].values() or name.heir is None:
                return {item for item in items if self.claim(item) is name}
            return self.holders(name) & items

        def home(own):
            return next((group for group in groups if 2 * len(group & own) > len(own)), None)

        retired = [
            name
            for name in self.names
            if self.last_of_line(name) in splitting - {name} and home(members(name))
        ]
        homes = {name: home(members(name)) for name in retired}
        standing = self.restored(shares, homes, members, home)

        named = {}
        claims = [row for row in self.mains(shares, standing) if not standing[row].is_erased]
        self.award(named, [(row[0], standing[row], shares[row]) for row in claims])
        drawn_away = []
        for name in splitting - set(named.values()):
            since = {item: self.since(item, name) for item in members(name)}
            earlier = {item for item in since if since[item] < max(since.values())}
            if not name.is_erased and (group := home(earlier)) and group not in named:
                drawn_away.append((group, name, group & earlier))
        self.award(named, drawn_away)
        self.name_the_rest(named, groups)
        self.close(items, named, shares, homes)

    def mains(self, shares, standing):
        """Give each name's part with most of its items."""
        rows = sorted(shares, key=lambda row: (-len(shares[row]), min(shares[row])))
        return list({standing[row]: row for row in rows[::-1]}.values())

    def restored(self, shares, homes, members, home):
        """Give the name under which each part competes."""

        def is_undone(name):
            heir = name.heir
            earlier = {one for one in members(heir) if self.since(one, heir) < name.retired_in}
            return bool(earlier) and home(earlier) != homes[name]

        def restore(row, is_allowed):
            group, own = row
            wanted = [
                name
                for name in homes
                if (homes[name], self.last_of_line(name)) == (group, own)
                and not name.is_erased
                and is_allowed(name)
            ]
            if wanted:
                standing[row] = min(
                    wanted, key=lambda one: self.strength(one, group & members(one))
                )

        standing = {row: row[1] for row in shares}
        for row in shares:
            restore(row, is_undone)
        due = [row for row in self.mains(shares, standing) if not standing[row].is_erased]
        for row in [row for row in shares if standing[row] is row[1] and row not in due]:
            restore(row, lambda name: True)
        return standing

    def award(self, named, claims):
        for group, name, _ in sorted(claims, key=lambda claim: self.strength(*claim[1:])):
            named.setdefault(group, name)

    def name_the_rest(self, named, groups):
        fresh = sorted((group for group in groups if group not in named), key=min)
        used = {name.text for name in self.names if not name.is_erased}
        for group in sorted(fresh, key=len, reverse=True) if self.pattern else fresh:
            text = self.pattern.format(n=len(self.names) + 1) if self.pattern else min(group)
            if text in used:
                text = next(f"{text}.{k}" for k in count(2) if f"{text}.{k}" not in used)
            named[group] = Name(text, len(self.names), bool(self.pattern))
            self.names.append(named[group])

    def close(self, items, named, shares, homes):
        """Note the table, and the heirs."""
        run, in_use = len(self.tables), set(named.values())
        was_in_use = set(self.tables[-1].values()) - {None} if self.tables else set()
        mains = {name: group for group, name in self.mains(shares, {row: row[1] for row in shares})}
        self.tables.append(
            dict.fromkeys(items) | {item: name for group, name in named.items() for item in group}
        )
        for name in in_use:
            name.heir = None
        lost = (was_in_use | set(mains)) - in_use
        for name in lost:
            name.heir, name.retired_in = named.get(mains.get(name)), run
        astray = [
            name
            for name, group in homes.items()
            if name not in in_use and self.last_of_line(name) is not named[group]
        ]
        for name in astray:
            name.heir, name.retired_in = named[homes[name]], run
        self.heirs.append({name: name.heir for name in lost & was_in_use if name.heir})

    def table(self):
        return {item: name and name.text for item, name in self.tables[-1].items()}

    def aliases(self):
        in_use = set(self.tables[-1].values())
        lines = {name: self.last_of_line(name) for name in self.names if not name.is_erased}
        return {name.text: last.text if last in in_use else None for name, last in lines.items()}

    def moves(self):
        before, after = self.tables[-2:]
        rows = []
        for item in in_order({*before, *after}):
            cause = "added" if item not in before else "gone" if item not in after else "relinked"
            was, now = before.get(item), after.get(item)
            if (cause != "relinked" or was is not now) and not isinstance(item, Tombstone):
                rows.append((item, was and str(was), now and str(now), cause))
        return rows

    def changes(self, run):
        """Give the rows of a run, counted from 0, as they read today. `joined_by` is left out."""
        before, after, heirs = (
            self.tables[run - 1] if run else {},
            self.tables[run],
            self.heirs[run],
        )
        older = {name for table in self.tables[:run] for name in table.values()}

        def items_of(table, *names):
            return {item for item, own in table.items() if own in names}

        rows = []
        for name in {*before.values(), *after.values()} - {None} - set(heirs):
            old, new = items_of(before, name), items_of(after, name)
            if old == new:
                continue
            retired = [one for one in heirs if heirs[one] is name]
            inherited = items_of(before, name, *retired)
            n_forerunners = len(retired) + bool(old)
            left, gained = inherited - new, new - inherited
            has_parts = any(after.get(item) not in (None, *before.values()) for item in left)
            is_part = not n_forerunners and any(map(before.get, new))
            if not new:
                kind = "ended"
            elif name in older and not old:
                kind = "restored"
            elif n_forerunners > 1:
                kind = "merged"
            elif has_parts or is_part:
                kind = "split"
            elif not n_forerunners or not (left or gained):
                kind = "new"
            else:
                kind = "grown" if len(gained) >= len(left) else "shrunk"
            shares = Counter(before[item] for item in in_order(new) if before.get(item))
            sources = sorted(shares, key=lambda one: (-shares[one], one is not name))
            row = {
                "cluster": str(name),
                "change": kind,
                "size": len(new),
                "added": len(new - set(before)),
                "previous": cell(sources if new else [name]),
                "new_items": cell(in_order(new - set(before))),
                "retired": cell(one for one in sources if one in retired),
                "moved_in": cell(in_order((new - old) & set(before))),
                "left": cell(in_order(left)),
            }
            rows.append(((KINDS.index(kind), -len(new), name.age), row))
        return [row for _, row in sorted(rows, key=lambda pair: pair[0])]
