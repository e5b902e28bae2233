// Builds src/ into one module: `node build.js [OUT]`, by default rti-viewer.js.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

function bundle(entry, options) {
  const settings = { bundle: true, minify: true, write: false, target: "es2022", absWorkingDir: here(".") };
  return buildSync({ entryPoints: [here(entry)], ...settings, ...options }).outputFiles[0].text;
}

const notice = readFileSync(here("node_modules/fzstd/LICENSE"), "utf8").trim();
const module = bundle("src/element.js", {
  format: "esm",
  loader: { ".html": "text" },
  // The worker and the styles travel as strings, so that there is one file to host.
  define: {
    WORKER_SOURCE: JSON.stringify(bundle("src/worker.js", { format: "iife" })),
    STYLES: JSON.stringify(bundle("src/ui/styles.css")),
  },
  banner: { js: `/*! <rti-viewer> from rtifmt, under the MIT License. It includes fzstd:\n\n${notice}\n*/` },
});
writeFileSync(process.argv[2] ?? here("rti-viewer.js"), module.replaceAll("\r\n", "\n"));
