// Where the bytes come from. A source has `size` (undefined while unknown) and `read(start, end)`, which
// gives fewer bytes than asked for when the file ends early.
import { ViewerError } from "../errors.js";

const unreachable = (cause) => new ViewerError(`The file could not be loaded: ${cause}.`);

async function overNetwork(promise) {
  try {
    return await promise;
  } catch {
    throw unreachable("the connection failed, or the server does not allow this site to read it");
  }
}

class BlobSource {
  constructor(blob) {
    this.blob = blob;
    this.size = blob.size;
  }

  async read(start, end) {
    return new Uint8Array(await this.blob.slice(start, end).arrayBuffer());
  }
}

/** A whole response, read only as far as it is needed. Coarse levels come first, so they show early. */
class StreamSource {
  #pieces = [];
  #length = 0;
  #pending;

  constructor(response) {
    this.reader = response.body.getReader();
  }

  async #receive() {
    const { done, value } = await overNetwork(this.reader.read());
    if (done) this.size = this.#length;
    else {
      this.#pieces.push([this.#length, value]);
      this.#length += value.length;
    }
    this.#pending = undefined;
  }

  async read(start, end) {
    while (this.#length < end && this.size === undefined) await (this.#pending ??= this.#receive());
    const bytes = new Uint8Array(Math.max(Math.min(end, this.#length) - start, 0));
    for (const [at, piece] of this.#pieces) {
      if (at >= end || at + piece.length <= start) continue;
      bytes.set(piece.subarray(Math.max(start - at, 0), end - at), Math.max(at - start, 0));
    }
    return bytes;
  }
}

class UrlSource {
  #whole;

  constructor(url) {
    this.url = url;
  }

  async read(start, end) {
    if (this.#whole) return this.#whole.read(start, end);
    if (start === end) return new Uint8Array();
    // Chromium's cache lets only one request for a URL run at a time.
    const options = { headers: { Range: `bytes=${start}-${end - 1}` }, cache: "no-store" };
    const response = await overNetwork(fetch(this.url, options));
    if (response.status === 416) return new Uint8Array();
    if (response.status === 200) {
      if (this.#whole) response.body.cancel();
      this.#whole ??= new StreamSource(response);
      return this.#whole.read(start, end);
    }
    if (response.status !== 206) throw unreachable(`the server answered ${response.status}`);
    // Another site's server may hide this header.
    this.size = Number(response.headers.get("Content-Range")?.split("/")[1]) || undefined;
    return new Uint8Array(await overNetwork(response.arrayBuffer()));
  }
}

export const sourceFor = (from) => (typeof from === "string" ? new UrlSource(from) : new BlobSource(from));
