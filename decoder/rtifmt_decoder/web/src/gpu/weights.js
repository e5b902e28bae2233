// Sums a network's terms for one light (spec: Light), in the order that the shader reads them.
//
// A layer is a run of vec4. For every four outputs: their biases, then their weights for each input in turn.
// The first layer's inputs are the channels, filled up to a whole vec4, then (cos, cos, sin, sin) for each
// two frequencies.
import { harmonics } from "../format/light.js";
import { quads } from "../numbers.js";

/** For each layer: its `inputs` and `outputs` in vec4, and the `start` and `size` of its run. */
export function layOut({ layers, latents, frequencies }, alignment) {
  let end = 0;
  return layers.map((layer, i) => {
    const inputs = i ? quads(layer.inputs) : quads(latents) + Math.ceil(frequencies.length / 2);
    const outputs = quads(layer.outputs);
    const start = alignment * Math.ceil(end / alignment);
    const size = outputs * (1 + 4 * inputs);
    end = start + size;
    return { inputs, outputs, start, size };
  });
}

function firstLayerSlot(input, { latents, frequencies }) {
  if (input < latents) return input;
  const frequency = (input - latents) % frequencies.length;
  const isSine = input - latents >= frequencies.length;
  return 4 * (quads(latents) + (frequency >> 1)) + (frequency & 1) + (isSine ? 2 : 0);
}

export function sumWeights(floats, network, light, header, layout) {
  const H = harmonics(light, header, Math.max(...header.layers.flatMap((l) => [l.weightTerms, l.biasTerms])));
  header.layers.forEach(({ inputs, outputs, weightTerms, biasTerms }, i) => {
    const { w, t, s, b } = network[i];
    for (let o = 0; o < outputs; o++) {
      const at = 4 * (layout[i].start + (o >> 2) * (1 + 4 * layout[i].inputs)) + (o & 3);
      let bias = 0;
      for (let term = 0; term < biasTerms; term++) bias += H[term] * b[term * outputs + o];
      floats[at] = bias;
      for (let j = 0; j < inputs; j++) {
        let weight = 0;
        for (let term = 0; term < weightTerms; term++) weight += H[term] * t[term] * w[(term * outputs + o) * inputs + j];
        floats[at + 4 + 4 * (i ? j : firstLayerSlot(j, header))] = s[j] * weight;
      }
    }
  });
}
