// An open file: its header, its networks, and the latents of any box of any level.
import { must } from "../errors.js";
import { Lru } from "../lru.js";
import { sum } from "../numbers.js";
import { Container } from "./container.js";
import { coarser, Grid } from "./grid.js";
import { readHeader } from "./header.js";
import { networkLimit, readNetwork } from "./network.js";
import { sourceFor } from "./source.js";
import { readTile, tileLimit } from "./tile-chunk.js";
import { emptyRegion, refine } from "./wavelet.js";

const CACHE_BYTES = 160e6;
const NO_DETAILS = { w: 0, steps: [], details: [] };

export class Reader {
  #chunks = new Lru(CACHE_BYTES);

  /** `from` is a URL or a Blob. */
  static async open(from) {
    return new Reader(await Container.open(sourceFor(from)));
  }

  constructor(container) {
    this.container = container;
    this.header = readHeader(container.fields);
    this.grid = new Grid(this.header);
    const { TILE, NETW } = container.entries;
    must(TILE.length === this.grid.count && NETW.length === this.header.networks, "its index does not fit its header");
  }

  async network(level) {
    const entry = this.container.entries.NETW[this.header.networks - 1 - level];
    return readNetwork(await this.container.read(entry, networkLimit(this.header)), this.header);
  }

  async #part(tile) {
    let cached = this.#chunks.get(tile.chunk);
    if (!cached) {
      const { channels } = this.header;
      const parts = this.grid.parts(tile);
      const reading = this.container.read(this.container.entries.TILE[tile.chunk], tileLimit(parts, channels));
      cached = {
        parts: reading.then((bytes) => readTile(bytes, parts, this.header)),
        bytes: sum(parts.map(({ w, h }) => 6 * channels * w * h)),
      };
      this.#chunks.set(tile.chunk, cached);
      this.#chunks.trim(new Set([0, tile.chunk]));
      // A dropped connection must not be remembered.
      cached.parts.catch(() => this.#chunks.delete(tile.chunk));
    }
    return (await cached.parts).find((part) => part.level === tile.level);
  }

  /**
   * A region that covers `box`. Only the box and its halo are rebuilt at each coarser level: whole tiles
   * would bring in halos of their own, and so more chunks. The chunks `omitted` are not fetched, and add no detail.
   */
  async latents(level, box, omitted) {
    const { grid } = this;
    if (level === grid.last) return { box, planes: this.header.origin.map((value) => Float32Array.of(value)) };
    const above = grid.whole(level + 1);
    const even = coarser(coarser(box, 1), -1);
    const tiles = grid.tiles(level, even);
    const [parent, ...parts] = await Promise.all([
      this.latents(level + 1, grid.parent(level, box), omitted),
      ...tiles.map((tile) => (omitted.includes(tile.chunk) ? NO_DETAILS : this.#part(tile))),
    ]);
    const region = emptyRegion(even, this.header.channels);
    tiles.forEach((tile, i) => refine(region, parent, above, tile.box, parts[i]));
    return region;
  }
}
