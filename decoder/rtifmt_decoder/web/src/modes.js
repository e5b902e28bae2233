// The render modes of docs/modes.md. A setting is [label, default, lowest, highest].
import { range, unit } from "./numbers.js";

export const MODES = {
  plain: { label: "Natural", settings: {} },
  specular: {
    label: "Specular enhancement",
    surface: true,
    settings: { diffuse: ["Colour", 0.4, 0, 1], specular: ["Gloss", 0.7, 0, 1], exponent: ["Sharpness", 75, 5, 150] },
  },
  "diffuse-gain": { label: "Diffuse gain", surface: true, settings: { gain: ["Gain", 2, 1, 10] } },
  unsharp: { label: "Unsharp masking", settings: { amount: ["Amount", 1, 0, 10] } },
  "unsharp-normals": { label: "Normal unsharp masking", surface: true, settings: { amount: ["Amount", 2, 0, 10] } },
  normals: { label: "Normals", surface: true, unlit: true, settings: {} },
  albedo: { label: "Albedo", surface: true, unlit: true, settings: {} },
};

export const PROBES = 16;

/** The lights under which normals and albedo are fitted. */
export function probeLights(captured) {
  const targets = range(PROBES).map((k) => {
    const z = 0.05 + (0.85 * (k + 0.5)) / PROBES;
    const [radius, azimuth] = [Math.sqrt(1 - z * z), 2.4 * k + 0.5];
    return [radius * Math.cos(azimuth), radius * Math.sin(azimuth), z];
  });
  const unused = captured.filter(([, , z]) => z > 0);
  if (unused.length < 3) return targets;
  return targets.slice(0, unused.length).map(([x, y, z]) => {
    const dots = unused.map((light) => light[0] * x + light[1] * y + light[2] * z);
    return unit(unused.splice(dots.indexOf(Math.max(...dots)), 1)[0]);
  });
}
