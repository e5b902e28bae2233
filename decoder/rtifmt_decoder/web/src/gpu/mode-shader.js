// Turns the plain render and the surface into what a mode shows (docs/modes.md), in sRGB.
import { MODES } from "../modes.js";
import { CURVE_SIZE } from "../profile.js";

/** How far around a pixel a mode looks. */
export const BLUR_RADIUS = 2;

const FORMULAS = {
  plain: "rgb",
  normals: "(n + 1.) / 2.",
  albedo: "vec3(unpackUnorm2x16(fitted.y).y, unpackUnorm2x16(fitted.z))",
  specular: "diffuse * rgb + 4. * specular * dot(rgb, vec3(1. / 3.)) * pow(max(dot(n, halfway(light)), 0.), exponent / 5.)",
  "diffuse-gain": "rgb * reshade(n, n * vec3(gain, gain, 1))",
  unsharp: "rgb + amount * dot(rgb - blurred(p), vec3(.25, .5, .25))",
  "unsharp-normals": "rgb * reshade(n, n + amount * (n - blurred(p)))",
};

const PROFILE = `
uniform sampler2D curves;
uniform mat3 primaries;
vec4 curve(int i) { return texelFetch(curves, ivec2(i, 0), 0); }
vec3 throughProfile(vec3 samples) {
  ivec3 i = ivec3(sqrt(samples) * ${CURVE_SIZE - 1}. + .5);
  return toSrgb(primaries * vec3(curve(i.r).r, curve(i.g).g, curve(i.b).b));
}`;

export function modeShader(mode, hasProfile) {
  const { surface, unlit, settings } = MODES[mode];
  const isConverted = hasProfile && mode !== "normals";
  return `
uniform usampler2D lit, surface;
${isConverted ? PROFILE : ""}
uniform ivec2 size;
uniform vec3 light;
${Object.keys(settings).map((name) => `uniform float ${name};`).join("\n")}
out vec4 result;

// The fourth component is 0 where a tile has not arrived.
vec4 litAt(ivec2 p) { return vec4(texelFetch(lit, p, 0)) / 65535.; }
vec4 normalAt(ivec2 p) {
  uvec4 fitted = texelFetch(surface, p, 0);
  return vec4(unpackSnorm2x16(fitted.x), unpackUnorm2x16(fitted.y).x, fitted.w);
}
vec3 blurred(ivec2 p) {
  vec4 total = vec4(0);
  for (int y = -${BLUR_RADIUS}; y <= ${BLUR_RADIUS}; y++) for (int x = -${BLUR_RADIUS}; x <= ${BLUR_RADIUS}; x++) {
    total += ${surface ? "normalAt" : "litAt"}(clamp(p + ivec2(x, y), ivec2(0), size - 1));
  }
  return total.rgb / total.a;
}
float reshade(vec3 n, vec3 m) { return sqrt((max(dot(normalize(m), light), 0.) + .05) / (max(dot(n, light), 0.) + .05)); }

void main() {
  ivec2 p = ivec2(gl_FragCoord.xy);
  ${unlit ? "uvec4 fitted = texelFetch(surface, p, 0);" : "vec3 rgb = litAt(p).rgb;"}
  ${surface ? "vec3 n = normalAt(p).xyz;" : ""}
  vec3 shown = clamp(${FORMULAS[mode]}, 0., 1.);
  ${isConverted ? "shown = throughProfile(shown);" : ""}
  result = ${surface ? "normalAt" : "litAt"}(p).a > 0. ? vec4(shown, 1) : vec4(0);
}`;
}
