// Spec: Wavelet. A region is { box, planes }, with one Float32Array a channel.
import { clamp } from "../numbers.js";
import { PAD } from "./contexts.js";
import { boxSize, coarser, intersect } from "./grid.js";

const slope = (f, i, step) => (22 * (f[i + step] - f[i - step]) - 3 * (f[i + 2 * step] - f[i - 2 * step])) / 128;

export function emptyRegion(box, channels) {
  const [width, height] = boxSize(box);
  return { box, planes: Array.from({ length: channels }, () => new Float32Array(width * height)) };
}

/** For each position of `area`: where it lies in the parent's planes and in the part's, and its step. */
function locate(area, parentBox, level, origin, { w, steps }) {
  const [width, height] = boxSize(area);
  const [inParent, inPart] = [new Int32Array(width * height), new Int32Array(width * height)];
  const step = new Float32Array(width * height);
  const { x0, y0, x1 } = parentBox;
  for (let y = area.y0, i = 0; y < area.y1; y++) {
    for (let x = area.x0; x < area.x1; x++, i++) {
      const px = x - origin.x0;
      const py = y - origin.y0;
      inParent[i] = (clamp(y, 0, level.y1 - 1) - y0) * (x1 - x0) + clamp(x, 0, level.x1 - 1) - x0;
      inPart[i] = (py + PAD) * (w + 2 * PAD) + px + PAD;
      // Outside the part the details are 0, so any step will do.
      step[i] = steps[(py >> 4) * Math.ceil(w / 16) + (px >> 4)] ?? 0;
    }
  }
  return { inParent, inPart, step };
}

function gather(into, from, places, step) {
  if (!from) into.fill(0);
  else if (step) for (let i = 0; i < into.length; i++) into[i] = from[places[i]] * step[i];
  else for (let i = 0; i < into.length; i++) into[i] = from[places[i]];
}

function synthesise(out, outBox, area, P, A, B, G) {
  const [width, height] = boxSize(area);
  const stride = outBox.x1 - outBox.x0;
  for (let i = PAD * width; i < (height - PAD) * width; i++) B[i] += slope(P, i, width);
  for (let y = PAD; y < height - PAD; y++) {
    let at = (2 * (area.y0 + y) - outBox.y0) * stride + 2 * (area.x0 + PAD) - outBox.x0;
    for (let i = y * width + PAD, end = (y + 1) * width - PAD; i < end; i++, at += 2) {
      const a = A[i] + slope(P, i, 1);
      const g = G[i] + slope(A, i, width) + slope(B, i, 1);
      const upper = P[i] - B[i];
      const lower = P[i] + B[i];
      out[at] = upper - a + g;
      out[at + 1] = upper + a - g;
      out[at + stride] = lower - a - g;
      out[at + stride + 1] = lower + a + g;
    }
  }
}

/**
 * Fill what one tile covers of `region`, whose box has even bounds.
 * `parent` holds the coarser level under the region and its halo, as far as the picture goes.
 */
export function refine(region, parent, parentLevelBox, tileBox, part) {
  const area = coarser(intersect(region.box, tileBox), 1, PAD);
  const { inParent, inPart, step } = locate(area, parent.box, parentLevelBox, coarser(tileBox, 1), part);
  const [P, ...bands] = emptyRegion(area, 4).planes;
  region.planes.forEach((out, c) => {
    gather(P, parent.planes[c], inParent);
    bands.forEach((band, b) => gather(band, part.details[c]?.[b], inPart, step));
    synthesise(out, region.box, area, P, ...bands);
  });
}
