// Which part of the picture is in view. Screen lengths are CSS pixels.
import { clamp } from "./numbers.js";

const MOST_ZOOM = 16;
// Finer screens cost more than the eye gains.
const MOST_PIXEL_RATIO = 2;
const LARGEST_CANVAS_SIDE = 4096;

export class Camera {
  /** The level 0 point at the centre, and the screen length of a level 0 pixel. */
  x = 0;
  y = 0;
  zoom = 1;
  width = 1;
  height = 1;
  /** A rectangle that stays in view when the screen changes size, until the visitor moves away. */
  #framed;

  constructor(picture, leastScale) {
    this.picture = picture;
    this.leastScale = leastScale;
    this.fit();
  }

  get #ratio() {
    return Math.min(devicePixelRatio, MOST_PIXEL_RATIO, LARGEST_CANVAS_SIDE / Math.max(this.width, this.height));
  }

  /** [x, y, width, height] in level 0 pixels. */
  get region() {
    const [width, height] = [this.width / this.zoom, this.height / this.zoom];
    return [this.x - width / 2, this.y - height / 2, width, height];
  }

  /** What Scene.show takes. */
  get viewport() {
    const [width, height] = [this.width, this.height].map((side) => Math.max(Math.round(side * this.#ratio), 1));
    const scale = this.zoom * this.#ratio;
    return { width, height, scale, left: this.x - width / 2 / scale, top: this.y - height / 2 / scale };
  }

  resize(width, height) {
    Object.assign(this, { width, height });
    if (this.#framed) this.frame(this.#framed);
    else this.#limit();
  }

  fit() {
    this.frame([0, 0, this.picture.width, this.picture.height]);
  }

  frame(region) {
    const [x, y, width, height] = (this.#framed = region);
    Object.assign(this, { x: x + width / 2, y: y + height / 2, zoom: Math.min(this.width / width, this.height / height) });
    this.#limit();
  }

  pan(dx, dy) {
    this.#framed = undefined;
    this.x -= dx / this.zoom;
    this.y -= dy / this.zoom;
    this.#limit();
  }

  /** Zoom about the screen point (x, y), measured from the centre. */
  zoomBy(factor, x = 0, y = 0) {
    const before = this.zoom;
    this.zoom *= factor;
    this.#limit();
    const grown = this.zoom / before - 1;
    this.pan(-x * grown, -y * grown);
  }

  #limit() {
    const { width, height } = this.picture;
    const fitting = Math.min(this.width / width, this.height / height);
    const least = Math.max(Math.min(fitting, 1) / 2, this.leastScale / this.#ratio);
    this.zoom = clamp(this.zoom, least, Math.max(MOST_ZOOM, fitting));
    this.x = clamp(this.x, 0, width);
    this.y = clamp(this.y, 0, height);
  }
}
