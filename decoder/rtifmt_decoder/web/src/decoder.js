// The page's side of worker.js.
import { ViewerError } from "./errors.js";

export class Decoder {
  #waiting = new Map();
  #nextId = 0;
  #url = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
  // A blob worker also starts on file:// pages, and when the module lies on another site.
  #worker = new Worker(this.#url);

  constructor() {
    this.#worker.onmessage = ({ data: { id, result, error } }) => {
      const { resolve, reject } = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (error) reject(new ViewerError(error));
      else resolve(result);
    };
    this.#worker.onerror = () => {
      const error = new ViewerError("The decoder could not run; the site must allow worker-src blob:.");
      for (const { reject } of this.#waiting.values()) reject(error);
    };
  }

  call(call, argument) {
    return new Promise((resolve, reject) => {
      this.#waiting.set(this.#nextId, { resolve, reject });
      this.#worker.postMessage({ id: this.#nextId++, call, argument });
    });
  }

  /** Calls that are under way never settle. */
  close() {
    this.#worker.onmessage = null;
    this.#worker.terminate();
    URL.revokeObjectURL(this.#url);
  }
}
