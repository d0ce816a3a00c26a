// Every panel is now watching the state. Open the page, and follow it to other sizes and to paper.

addEventListener("beforeprint", () => update({ isPrinting: true }));
addEventListener("afterprint", () => update({ isPrinting: false, printsOnlyChanges: false }));
matchMedia("print").addEventListener("change", ({ matches }) => update({ isPrinting: matches }));

addEventListener("resize", () => update({ windowSize: `${innerWidth} ${innerHeight}` }));

readAddress();
// A shared address opens on its answer, unless the notice at the top has to be read first.
if (location.hash && nItems && !byId("stale").textContent) {
  if (state.chain.isAsked) bringIntoView("why");
  else showOpenGroup();
}
