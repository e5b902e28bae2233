const LONGEST = 120;
const UNITS = [[1e3, "m"], [10, "cm"], [1, "mm"], [1e-3, "µm"], [1e-6, "nm"]];

/** The longest round length that fits: its `width` on screen and its `label`. */
export function scaleBar(mmPerScreenPixel) {
  const most = LONGEST * mmPerScreenPixel;
  const decade = 10 ** Math.floor(Math.log10(most));
  const mm = decade * ([5, 2].find((digit) => digit * decade <= most) ?? 1);
  const [size, name] = UNITS.find(([size]) => mm > 0.99 * size) ?? UNITS.at(-1);
  return { width: mm / mmPerScreenPixel, label: `${Number((mm / size).toPrecision(3))} ${name}` };
}
