// A view as the fragment of a URL: #rti=ID&light=X,Y,Z&region=X,Y,W,H&mode=MODE&SETTING=VALUE

export function toFragment(id, { light, region, mode, settings }) {
  const rounded = (values, digits) => values.map((value) => Number(value.toFixed(digits)));
  const pairs = { rti: encodeURIComponent(id), light: rounded(light, 4), region: rounded(region, 2), mode, ...settings };
  return `#${Object.entries(pairs).map((pair) => pair.join("=")).join("&")}`;
}

/** The unchecked view in `fragment`, if it is meant for the viewer `id`. */
export function fromFragment(id, fragment) {
  const { rti, light, region, mode, ...rest } = Object.fromEntries(new URLSearchParams(fragment.slice(1)));
  if (rti !== id) return undefined;
  const numbers = (text) => text?.split(",").map(parseFloat);
  const settings = Object.fromEntries(Object.entries(rest).map(([name, text]) => [name, parseFloat(text)]));
  return { light: numbers(light), region: numbers(region), mode, settings };
}
