// Spec: Tile chunks.
import { must } from "../errors.js";
import { range, sum } from "../numbers.js";
import { drawDetails } from "./contexts.js";
import { ANY, readTensors } from "./tensors.js";
import { BAD_TILE, expand, STREAMS } from "./tokens.js";

const cells = ({ w, h }) => Math.ceil(w / 16) * Math.ceil(h / 16);

export const tileLimit = (parts, channels) => 2 ** 18 + sum(parts.map(({ w, h }) => 9 * channels * w * h));

/** Each of `parts` with its integer `details` and the quantiser `steps` of its cells. */
export function readTile(bytes, parts, { channels, step }) {
  const { contexts, scales, sizes, tokens, large } = readTensors(bytes, {
    contexts: [["U8"], [parts.length, channels, 5]],
    scales: [["U8"], [sum(parts.map(cells))]],
    sizes: [["I32"], [2, STREAMS]],
    tokens: [["U8"], [ANY]],
    large: [["I16"], [ANY]],
  });
  const weights = parts.map((_, p) =>
    range(channels).map((c) => {
      const five = contexts.subarray(5 * (p * channels + c)).subarray(0, 5);
      return five.some(Boolean) ? five : null;
    }),
  );
  const total = sum(parts.map(({ w, h }, p) => 3 * w * h * weights[p].filter(Boolean).length));
  must(Math.min(...sizes) >= 0 && sum(sizes.subarray(0, STREAMS)) === total, BAD_TILE);
  must(sum(sizes.subarray(STREAMS)) === tokens.length, BAD_TILE);

  const streams = expand(sizes, tokens, large, total);
  let cell = 0;
  const decoded = parts.map((part, p) => ({
    ...part,
    details: drawDetails(part.w, part.h, weights[p], streams),
    steps: Float32Array.from(scales.subarray(cell, (cell += cells(part))), (s) => step * 2 ** ((s - 128) / 8)),
  }));
  must(streams.next.every((at, s) => at === streams.ends[s]), BAD_TILE);
  return decoded;
}
