// How the picture is lit and rendered: { light, mode, settings }. A look is never changed in place.
import { MODES } from "./modes.js";
import { clamp, unit } from "./numbers.js";

export const FIRST_LOOK = { light: unit([-0.5, 0.5, 0.7]), mode: "plain", settings: {} };

export const areNumbers = (values, count) => values?.length === count && [...values].every(Number.isFinite);

/** `look` with those of the changes that are usable. A new mode starts from its default settings. */
export function changeLook(look, { light, mode, settings }) {
  if (!Object.hasOwn(MODES, mode)) mode = look.mode;
  const kept = mode === look.mode ? look.settings : {};
  const values = Object.entries(MODES[mode].settings).map(([name, [, usual, low, high]]) => [
    name,
    clamp([settings?.[name], kept[name], usual].find(Number.isFinite), low, high),
  ]);
  const direction = areNumbers(light, 3) && unit([...light]);
  return { light: areNumbers(direction, 3) ? direction : look.light, mode, settings: Object.fromEntries(values) };
}

/** The light that is seen at (x, y) of the unit disc, or at its rim, in front of the subject or `behind` it. */
export function lightAt(x, y, behind) {
  const outside = Math.max(Math.hypot(x, y), 1);
  const z = Math.sqrt(Math.max(1 - x * x - y * y, 0));
  // At the rim, the sign of z must still say which side the light is on.
  return [x / outside, y / outside, behind ? -Math.max(z, 0.001) : z];
}
