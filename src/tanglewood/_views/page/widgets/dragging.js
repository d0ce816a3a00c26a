// Telling a drag from a tap, and both from a finger that only scrolls the page.

const MOUSE_SLOP = 3; // pixels that a pointer may stray during a click
const FINGER_SLOP = 10;

/**
 * Call `drag(event, previous)` as a pointer drags over a node, and `tap(event)` on a click that was
 * no drag. A press does nothing by itself. A finger drags only if it sets out sideways; the node's
 * style needs `touch-action: pan-y`, so that the browser scrolls if it does not.
 */
function onDrag(node, drag, tap = () => {}) {
  let last = null; // the press, or the last move of its drag
  let hasMoved = false;

  node.addEventListener("pointerdown", (event) => {
    hasMoved = false;
    last = event.isPrimary && event.button === 0 ? event : null;
    if (last) node.setPointerCapture(event.pointerId);
  });
  node.addEventListener("pointermove", (event) => {
    if (event.pointerId !== last?.pointerId) return;
    if (!hasMoved) {
      const across = Math.abs(event.clientX - last.clientX);
      const down = Math.abs(event.clientY - last.clientY);
      const isMouse = event.pointerType === "mouse";
      if (Math.max(across, down) < (isMouse ? MOUSE_SLOP : FINGER_SLOP)) return;
      hasMoved = true;
      if (!isMouse && down >= across) {
        last = null;
        return;
      }
    }
    drag(event, last);
    last = event;
  });
  for (const type of ["pointerup", "pointercancel"]) {
    node.addEventListener(type, () => (last = null));
  }
  node.addEventListener("click", (event) => {
    if (!hasMoved) tap(event);
  });
}
