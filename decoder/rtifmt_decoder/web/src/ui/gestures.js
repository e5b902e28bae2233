// Mouse, touch and keys on the picture. `actions` are those of element.js.

const PAN_STEP = 60;
const LIGHT_STEP = 0.08;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
export const ZOOM_STEP = Math.SQRT2;

/** Where `event` is, from the centre of `element`; and half the element's shorter side. */
export function fromCentre(event, element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return { x: event.clientX - left - width / 2, y: event.clientY - top - height / 2, radius: Math.min(width, height) / 2 };
}

function pinchOf([a, b]) {
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, spread: Math.max(Math.hypot(a.x - b.x, a.y - b.y), 1) };
}

function watchPointers(stage, actions) {
  const pointers = new Map();
  let pans;
  stage.onpointerdown = (event) => {
    stage.setPointerCapture(event.pointerId);
    // The finger that is left after a pinch must not throw the light about.
    pans = pointers.size > 0 || event.button > 0 || event.shiftKey || actions.dragPans();
    pointers.set(event.pointerId, fromCentre(event, stage));
  };
  stage.onpointermove = (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    const now = fromCentre(event, stage);
    const pinchBefore = pointers.size > 1 && pinchOf(pointers.values());
    pointers.set(event.pointerId, now);
    const [dx, dy] = [now.x - before.x, now.y - before.y];
    if (pinchBefore) {
      const pinch = pinchOf(pointers.values());
      actions.pan(pinch.x - pinchBefore.x, pinch.y - pinchBefore.y);
      actions.zoom(pinch.spread / pinchBefore.spread, pinch.x, pinch.y);
    } else if (pans) actions.pan(dx, dy);
    else actions.nudgeLight(dx / now.radius, -dy / now.radius);
  };
  stage.onpointerup = stage.onpointercancel = (event) => pointers.delete(event.pointerId);
  stage.oncontextmenu = (event) => event.preventDefault();
  stage.ondblclick = (event) => {
    const { x, y } = fromCentre(event, stage);
    actions.zoom(event.shiftKey ? 0.5 : 2, x, y);
  };
}

function onWheel(event, stage, actions) {
  // Within an article the wheel scrolls the page, until the visitor has turned to the picture.
  if (!event.ctrlKey && !actions.ownsWheel()) return;
  event.preventDefault();
  const { x, y } = fromCentre(event, stage);
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  // Touchpads report a pinch as small steps with Ctrl held.
  actions.zoom(2 ** (-pixels / (event.ctrlKey && Math.abs(pixels) < 50 ? 70 : 300)), x, y);
}

function onKey(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const arrow = ARROWS[event.key];
  if (arrow && event.shiftKey) actions.pan(-arrow[0] * PAN_STEP, arrow[1] * PAN_STEP);
  else if (arrow) actions.nudgeLight(arrow[0] * LIGHT_STEP, arrow[1] * LIGHT_STEP);
  else if (["+", "="].includes(event.key)) actions.zoom(ZOOM_STEP);
  else if (event.key === "-") actions.zoom(1 / ZOOM_STEP);
  else if (event.key === "0") actions.fit();
  else return;
  event.preventDefault();
}

export function watchGestures(stage, actions) {
  watchPointers(stage, actions);
  stage.addEventListener("wheel", (event) => onWheel(event, stage, actions), { passive: false });
  stage.onkeydown = (event) => onKey(event, actions);
}
