// Spec: Tokens.
import { must } from "../errors.js";

const VALUE_BITS = [2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 8];
export const STREAMS = VALUE_BITS.length;
export const BAD_TILE = "a tile's symbols do not add up";

/** All streams' symbols back to back, with each stream's start in `next` and its end in `ends`. */
export function expand(sizes, tokens, large, total) {
  const symbols = new Int16Array(total);
  const next = new Int32Array(STREAMS);
  const ends = new Int32Array(STREAMS);
  let read = 0;
  let escapes = 0;
  for (let s = 0; s < STREAMS; s++) {
    const bits = VALUE_BITS[s];
    const escape = (1 << bits) - 1;
    let at = (next[s] = s ? ends[s - 1] : 0);
    ends[s] = at + sizes[s];
    for (const stop = read + sizes[STREAMS + s]; read < stop; read++) {
      const run = tokens[read] >> bits;
      const code = tokens[read] & escape;
      if (code === 0) at += (run + 1) << (8 - bits);
      else {
        at += run;
        symbols[at++] = code === escape ? large[escapes++] : code & 1 ? (code + 1) >> 1 : -(code >> 1);
      }
    }
    must(at <= ends[s], BAD_TILE);
  }
  must(escapes === large.length, BAD_TILE);
  return { symbols, next, ends };
}
