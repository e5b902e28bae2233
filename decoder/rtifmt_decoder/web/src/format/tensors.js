// Spec: Container, the raw bytes of a chunk.
import { must } from "../errors.js";
import { integer } from "./container.js";

const ARRAYS = { U8: Uint8Array, I8: Int8Array, I16: Int16Array, I32: Int32Array, F16: Uint16Array, F32: Float32Array };
const MALFORMED = "a chunk does not hold the tensors that it should";

/** In a shape: any length. */
export const ANY = -1;

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  const magnitude = exponent === 31 ? NaN : exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14;
  return bits >> 15 ? -magnitude : magnitude;
}

function readTable(bytes, size) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes.subarray(8, 8 + size));
    const { __metadata__, ...table } = JSON.parse(text);
    return table;
  } catch {
    must(false, MALFORMED);
  }
}

function isList(values, expected) {
  const fits = (value, i) => Number.isInteger(value) && value >= 0 && [ANY, value].includes(expected[i]);
  return Array.isArray(values) && values.length === expected.length && values.every(fits);
}

/** Flat typed arrays by name. `expected` maps each name to its allowed types and its shape. */
export function readTensors(bytes, expected) {
  const size = integer(bytes, 0, 8);
  must(size <= 2 ** 17 && 8 + size <= bytes.length, MALFORMED);
  const table = readTable(bytes, size);
  const names = Object.keys(expected);
  must(Object.keys(table).length === names.length, MALFORMED);
  for (const name of names) {
    const [types, shape] = expected[name];
    const entry = table[name];
    must(types.includes(entry?.dtype) && isList(entry.shape, shape), MALFORMED);
    must(isList(entry.data_offsets, [ANY, ANY]), MALFORMED);
  }

  const offsets = (name) => table[name].data_offsets;
  names.sort((a, b) => offsets(a)[0] - offsets(b)[0] || offsets(a)[1] - offsets(b)[1]);
  const data = bytes.subarray(8 + size);
  const tensors = {};
  let position = 0;
  for (const name of names) {
    const { dtype, shape } = table[name];
    const [start, end] = offsets(name);
    const length = shape.reduce((a, b) => a * b, ARRAYS[dtype].BYTES_PER_ELEMENT);
    must(start === position && end === start + length && end <= data.length, MALFORMED);
    // The copy aligns the tensor.
    const values = new ARRAYS[dtype](data.slice(start, end).buffer);
    tensors[name] = dtype === "F16" ? Float32Array.from(values, fromHalf) : values;
    position = end;
  }
  must(position === data.length, MALFORMED);
  return tensors;
}
