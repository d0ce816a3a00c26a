// The past of a cut's column, as the ledger gave it. Nothing here compares one run with another.
//
// A *name* is a place in `names`. An *event* is a run in which items took or lost one name; events
// come by name, then by run. A *flow* counts an event's items by the `other` name that they came
// from or went to.

// What stands in place of a name, as in history.py.
const UNNAMED = -1;
const ABSENT = -2;
const EXCLUDED = -3;
const STAYED = -4;

const { changes } = data; // the account of the latest run; null if there was none before it
const latestRun = changes?.labels.length; // runs count from 1

const unpackAll = (table) =>
  Object.fromEntries(Object.entries(table).map(([name, packed]) => [name, unpack(packed)]));

/** List the places at which an ascending array has a value. */
function placesOf(ascending, value) {
  const start = countUpTo(ascending, value - 1);
  return Array.from({ length: countUpTo(ascending, value) - start }, (_, at) => start + at);
}

class Past {
  constructor(sent) {
    this.thresholds = sent.thresholds; // as text, for each run that had this column
    this.names = sent.names;
    this.nameOfGroup = unpack(sent.nameOfGroup);
    this.retired = unpack(sent.retired); // the names that are out of use
    this.groupOfRetired = unpack(sent.groupOfRetired); // where each one leads; -1 if it ended
    this.cameFrom = unpack(sent.cameFrom); // each item's name in the run before, or STAYED
    this.events = unpackAll(sent.events);
    this.gains = unpackAll(sent.gains);
    this.losses = unpackAll(sent.losses);
    this.bridges = unpackAll(sent.bridges);
  }

  eventsOf(name) {
    return placesOf(this.events.name, name);
  }

  /** Give a group's event in the latest run, or -1 if it did not change. */
  changeOf(group) {
    const event = this.eventsOf(this.nameOfGroup[group] ?? UNNAMED).at(-1);
    return this.events.run[event] === latestRun ? event : -1;
  }

  /** Give the cluster that now has an event's name, or -1. */
  groupOf(event) {
    return this.nameOfGroup.indexOf(this.events.name[event]);
  }

  nameOf(event) {
    return this.names[this.events.name[event]];
  }

  kindOf(event) {
    return this.events.heir[event] >= 0 ? "retired" : changes.kinds[this.events.kind[event]];
  }

  /** List an event's `gains` or `losses`, the largest first. */
  flowsOf(event, flows) {
    return placesOf(flows.event, event)
      .map((at) => ({ other: flows.other[at], count: flows.count[at] }))
      .sort((a, b) => b.count - a.count);
  }

  /** List the names that retired into an event's. */
  retiredInto(event) {
    const { name, run, heir } = this.events;
    const isOwn = (other) => run[other] === run[event] && heir[other] === name[event];
    return this.flowsOf(event, this.gains)
      .map(({ other }) => other)
      .filter((other) => this.eventsOf(other).some(isOwn));
  }

  /** List the items that joined an event's earlier clusters. One that is not on the page is -1. */
  bridgesOf(event) {
    return placesOf(this.bridges.event, event).map((at) => this.bridges.item[at]);
  }

  /** Give the last run before one that had this column; undefined if there is none. */
  runBefore(run) {
    return Object.keys(this.thresholds)
      .map(Number)
      .findLast((other) => other < run);
  }
}
