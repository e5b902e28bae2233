// The decoded tiles on the GPU: { level, box, chunk, omitted, network, latents, scales, offsets, surface }.
//
// The outer rim of a tile at the view's edge depends on coarser chunks that nothing in view needs. Those are
// `omitted`, and the tile is decoded again once the view needs one of them.
import { Lru } from "./lru.js";

const CACHE_BYTES = 256e6;
const MOST_LOADING = 6;

export class Tiles {
  #networks = new Map();
  #loading = new Set();
  #failed = new Set();
  #wanted = [];
  #needed = new Set();
  /** A frame under way may still draw from these. */
  #replaced = [];

  constructor(decoder, device, header, grid, { onTile, onError }) {
    Object.assign(this, { decoder, device, header, grid, onTile, onError });
    this.cache = new Lru(CACHE_BYTES, (tile) => {
      device.release(tile.latents);
      device.release(tile.surface?.texture);
    });
  }

  get(tile) {
    return this.cache.get(tile.chunk);
  }

  /** Whether a wanted tile is still to come. */
  get busy() {
    return this.#wanted.some((tile) => this.#isAwaited(tile));
  }

  /**
   * Load `tiles` in order, fetching only the chunks `needed`, and forget earlier wishes. Other tiles may be
   * dropped, so call it between frames.
   */
  want(tiles, needed) {
    this.#wanted = tiles;
    this.#needed = new Set(needed);
    this.#replaced.splice(0).forEach(this.cache.release);
    this.cache.trim(new Set(tiles.map((tile) => tile.chunk)));
    this.#startLoading();
  }

  retry() {
    this.#failed.clear();
  }

  #isAwaited(tile) {
    const isExact = this.get(tile)?.omitted.every((chunk) => !this.#needed.has(chunk));
    return !isExact && !this.#failed.has(tile.chunk);
  }

  #startLoading() {
    for (const tile of this.#wanted) {
      if (this.#loading.size < MOST_LOADING && this.#isAwaited(tile) && !this.#loading.has(tile.chunk)) this.#load(tile);
    }
  }

  async #load(wanted) {
    const omitted = this.grid.chunks(wanted.level, wanted.box).filter((chunk) => !this.#needed.has(chunk));
    const tile = { ...wanted, omitted };
    // A level without a network borrows the nearest one, which is good enough for a preview.
    const level = Math.min(tile.level, this.header.networks - 1);
    this.#loading.add(tile.chunk);
    try {
      if (!this.#networks.has(level)) this.#networks.set(level, this.decoder.call("network", level));
      const [network, decoded] = await Promise.all([this.#networks.get(level), this.decoder.call("tile", tile)]);
      if (this.get(tile)) this.#replaced.push(this.get(tile));
      this.cache.set(tile.chunk, { ...tile, network, ...this.#upload(decoded) });
    } catch (error) {
      this.#networks.delete(level);
      this.#failed.add(tile.chunk);
      this.onError(error);
    }
    this.#loading.delete(tile.chunk);
    this.#startLoading();
    this.onTile();
  }

  #upload({ width, height, texels, scales, offsets }) {
    const { gl } = this.device;
    const layers = scales.length / 4;
    const latents = this.device.texture("RGBA16I", width, height, layers);
    gl.texSubImage3D(latents.kind, 0, 0, 0, 0, width, height, layers, gl.RGBA_INTEGER, gl.SHORT, texels);
    // The 16 bytes a pixel are for a surface, which may follow.
    return { latents, scales, offsets, bytes: texels.byteLength + 16 * width * height };
  }
}
