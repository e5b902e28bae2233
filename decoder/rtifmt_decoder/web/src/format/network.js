// Spec: Network chunks.
import { must } from "../errors.js";
import { readTensors } from "./tensors.js";

export const networkLimit = (header) => 2 ** 18 + 4 * header.parameters;

/** For each layer, the tensors { w, t, s, b }. */
export function readNetwork(bytes, { layers }) {
  const expected = {};
  layers.forEach(({ outputs, inputs, weightTerms, biasTerms }, i) => {
    expected[`w${i}`] = [["I8", "I16"], [weightTerms, outputs, inputs]];
    expected[`t${i}`] = [["F32"], [weightTerms]];
    expected[`s${i}`] = [["F32"], [inputs]];
    expected[`b${i}`] = [["F16", "F32"], [biasTerms, outputs]];
  });
  const tensors = readTensors(bytes, expected);
  for (const values of Object.values(tensors)) {
    must(values.every((value) => Math.abs(value) <= 1e6), "a weight is too large or not a number");
  }
  return layers.map((_, i) => Object.fromEntries([..."wtsb"].map((name) => [name, tensors[name + i]])));
}
