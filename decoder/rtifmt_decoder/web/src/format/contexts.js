// Spec: Contexts.
import { HALO } from "./grid.js";

const THRESHOLDS = [3, 9, 22, 48, 90, 150, 240, 390, 680, 1300, 2700];
const LARGEST = THRESHOLDS.at(-1);
const STREAM_OF = Uint8Array.from({ length: LARGEST + 1 }, (_, e) => THRESHOLDS.filter((t) => t <= e).length);

/** Zeros around each plane stand for everything outside it, here and in the wavelet. */
export const PAD = HALO;

function drawBand(q, m, w, h, band, k, siblings, history, place, symbols, next) {
  const stride = w + 2 * PAD;
  const kOwn = 5 * (k[0] + (band ? 0 : k[1]));
  const kSiblings = [0, 4, 2][band] * k[1];
  const [kHistory, kPlace, base] = [k[2], k[3], 16 * k[4]];
  for (let y = 0; y < h; y++) {
    for (let i = (y + PAD) * stride + PAD, end = i + w; i < end; i++) {
      const up = i - stride;
      const far = up - stride;
      const own = m[far - 1] + m[far] + m[far + 1] + m[up - 2] + 2 * (m[up - 1] + m[up + 1]) + 3 * m[up] + m[up + 2];
      const e = (kOwn * own + kSiblings * siblings[i] + kHistory * history[i] + kPlace * place[i] + base) >> 12;
      const symbol = symbols[next[STREAM_OF[Math.min(e, LARGEST)]]++] | 0;
      q[i] = symbol;
      m[i] = Math.min(Math.abs(symbol), 63);
    }
  }
}

function remember(m, w, h, siblings, place) {
  const stride = w + 2 * PAD;
  for (let y = 0; y < h; y++) {
    let i = (y + PAD) * stride + PAD;
    let left = 0;
    let middle = m[i - stride] + 2 * m[i] + m[i + stride];
    for (const end = i + w; i < end; i++) {
      const right = m[i + 1 - stride] + 2 * m[i + 1] + m[i + 1 + stride];
      siblings[i] += left + 2 * middle + right;
      place[i] = ((3 * place[i]) >> 2) + 16 * m[i];
      left = middle;
      middle = right;
    }
  }
}

/**
 * The integer details of one part: for each channel three padded planes, or null if it is not coded.
 * `weights` holds each channel's five context weights, or null. The caller checks where the streams end.
 */
export function drawDetails(w, h, weights, { symbols, next }) {
  const plane = () => new Int16Array((w + 2 * PAD) * (h + 2 * PAD));
  const [m, siblings, history, ...place] = Array.from({ length: 6 }, plane);
  return weights.map((roots) => {
    if (!roots) return null;
    const k = Array.from(roots, (root) => root * root);
    siblings.fill(0);
    const bands = [0, 1, 2].map((band) => {
      const q = plane();
      drawBand(q, m, w, h, band, k, siblings, history, place[band], symbols, next);
      remember(m, w, h, siblings, place[band]);
      return q;
    });
    for (let i = 0; i < history.length; i++) history[i] = (3 * history[i] + siblings[i]) >> 2;
    return bands;
  });
}
