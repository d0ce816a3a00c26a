// The open cluster's history, the latest run first.

function showHistory({ past, group }) {
  const events = past?.eventsOf(past.nameOfGroup[group] ?? UNNAMED).reverse() ?? [];
  const entry = (event) => {
    const run = past.events.run[event];
    const when = html("b", {}, `${capitalized(runText(run))}: `);
    return html("li", {}, when, spaced(thresholdSentence(past, run), eventText(past, event)));
  };
  const entries = events.map(entry);
  if (events.length && past.changeOf(group) < 0) {
    entries.unshift(
      html("li", {}, html("b", {}, `${capitalized(runText(latestRun))}: `), "No change."),
    );
  }
  byId("history").replaceChildren(...entries);
}

if (changes) watch(["past", "group"], showHistory);
