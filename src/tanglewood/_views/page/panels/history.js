// The open cluster's history, the latest run first.

function showHistory({ past, group }) {
  const entry = (run, ...sentences) => {
    const when = html("b", {}, `${capitalized(runText(run))}: `);
    return html("li", {}, when, unbroken(spaced(...sentences)));
  };
  const events = past?.eventsOf(past.nameOfGroup[group] ?? UNNAMED).reverse() ?? [];
  const entries = events.map((event) => {
    const run = past.events.run[event];
    return entry(run, thresholdSentence(past, run), eventText(past, event));
  });
  if (events.length && past.changeOf(group) < 0) entries.unshift(entry(latestRun, "No change."));
  byId("history").replaceChildren(...entries);
}

if (changes) watch(["past", "group"], showHistory);
