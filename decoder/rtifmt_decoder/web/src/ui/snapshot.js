import { scaleBar } from "./scale-bar.js";

/** The canvas as a PNG, with a scale bar if `mmPerScreenPixel` is known. `ratio` is canvas to screen pixels. */
export function snapshot(canvas, ratio, mmPerScreenPixel) {
  const copy = Object.assign(document.createElement("canvas"), { width: canvas.width, height: canvas.height });
  const pen = copy.getContext("2d");
  pen.drawImage(canvas, 0, 0);
  if (mmPerScreenPixel) {
    const { width, label } = scaleBar(mmPerScreenPixel);
    pen.setTransform(ratio, 0, 0, ratio, 0, canvas.height);
    pen.fillStyle = "#000b";
    pen.fillRect(12, -50, width + 20, 38);
    Object.assign(pen, { fillStyle: "#fff", font: "12px system-ui, sans-serif", textAlign: "center" });
    pen.fillRect(22, -23, width, 3);
    pen.fillText(label, 22 + width / 2, -30);
  }
  return new Promise((resolve) => copy.toBlob(resolve));
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  // Some browsers read the blob only after the visitor has confirmed.
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
