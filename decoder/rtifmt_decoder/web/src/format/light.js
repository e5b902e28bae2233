// Spec: Light. Lights are unit vectors.
import { clamp } from "../numbers.js";

/** The first `count` harmonics or more. */
export function harmonics([x, y, z], { z0, z_low }, count) {
  const c = clamp((2 * (Math.max(z, z_low) - z0)) / (1 - z0) - 1, -1, 1);
  const s = Math.sqrt(1 - c * c);
  const phi = x || y ? Math.atan2(y, x) : 0;
  const degrees = Math.ceil(Math.sqrt(count));
  const H = new Float64Array(degrees * degrees);
  for (let m = 0, diagonal = 1; m < degrees; diagonal *= (2 * m++ + 1) * s) {
    for (let l = m, before = 0, P = diagonal; l < degrees; l++) {
      let norm = (m ? 2 : 1) * (2 * l + 1);
      for (let factor = l - m + 1; factor <= l + m; factor++) norm /= factor;
      H[l * l + l - m] = Math.sqrt(norm) * P * Math.cos(m * phi);
      if (m) H[l * l + l + m] = Math.sqrt(norm) * P * Math.sin(m * phi);
      [before, P] = [P, ((2 * l + 1) * c * P - (l + m) * before) / (l + 1 - m)];
    }
  }
  return H;
}

export function gain([, , z], { z_low, z_dark }) {
  const t = clamp((z - z_dark) / (z_low - z_dark), 0, 1);
  return t * t * (3 - 2 * t);
}
