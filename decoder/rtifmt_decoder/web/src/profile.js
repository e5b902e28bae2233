// The little of ICC.1 that turns samples into sRGB: tone curves and primaries.
import { clamp, range, sum } from "./numbers.js";

export const CURVE_SIZE = 2048;

const D50_XYZ_TO_SRGB = [
  [3.1338561, -1.6168667, -0.4906146],
  [-0.9787684, 1.9161415, 0.033454],
  [0.0719453, -0.2289914, 1.4052427],
];

function curveAt(data, at, kind) {
  if (kind === "curv") {
    const count = data.getUint32(at + 8);
    const entry = (i) => data.getUint16(at + 12 + 2 * Math.min(i, count - 1));
    if (count < 2) return (x) => x ** (count ? entry(0) / 256 : 1);
    return (x) => {
      const i = Math.floor(x * (count - 1));
      return (entry(i) + (x * (count - 1) - i) * (entry(i + 1) - entry(i))) / 65535;
    };
  }
  const type = data.getUint16(at + 8);
  const parameters = range([1, 3, 4, 5, 7][type]).map((i) => data.getInt32(at + 12 + 4 * i) / 65536);
  const [g, a = 1, b = 0, c = 0, d = 0, e = 0, f = 0] = parameters;
  const power = (x) => Math.max(a * x + b, 0) ** g;
  return type < 3 ? (x) => power(x) + c : (x) => (x >= d ? power(x) + e : c * x + f);
}

function parse(icc) {
  const data = new DataView(icc.buffer, icc.byteOffset, icc.length);
  const word = (at) => String.fromCharCode(...icc.subarray(at, at + 4));
  function tag(name) {
    for (let i = 0; i < data.getUint32(128); i++) {
      if (data.getUint32(136 + 12 * i) && word(132 + 12 * i) === name) return data.getUint32(136 + 12 * i);
    }
    throw new RangeError();
  }
  const grey = word(16) === "GRAY";
  const tones = [...(grey ? "kkk" : "rgb")].map((c) => tag(`${c}TRC`)).map((at) => curveAt(data, at, word(at)));
  const curves = Float32Array.from({ length: 4 * CURVE_SIZE }, (_, i) =>
    clamp(tones[i & 3]?.(((i >> 2) / (CURVE_SIZE - 1)) ** 2) || 0, 0, 1),
  );
  const column = (c, k) =>
    D50_XYZ_TO_SRGB.map((row, r) =>
      grey ? Number(r === k) : sum(row.map((m, i) => (m * data.getInt32(tag(`${c}XYZ`) + 8 + 4 * i)) / 65536)),
    );
  return { curves, matrix: [..."rgb"].flatMap(column) };
}

/**
 * `curves`: RGBA linear light, indexed by the sample's square root. `matrix`: to linear sRGB, by columns.
 * Undefined for no profile, or one without curves and primaries: its samples are shown as sRGB.
 */
export function readProfile(icc) {
  try {
    return icc && parse(icc);
  } catch {
    return undefined;
  }
}
