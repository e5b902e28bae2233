export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const sum = (values) => values.reduce((a, b) => a + b, 0);

export const range = (count) => Array.from({ length: count }, (_, i) => i);

/** How many vec4 hold `count` numbers. */
export const quads = (count) => Math.ceil(count / 4);

export function unit(vector) {
  const length = Math.hypot(...vector);
  return vector.map((value) => value / length);
}
