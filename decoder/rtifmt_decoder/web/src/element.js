// <rti-viewer>, as docs/viewer.md describes it.
import { Camera } from "./camera.js";
import { Decoder } from "./decoder.js";
import { sentence, ViewerError } from "./errors.js";
import { fromFragment, toFragment } from "./link.js";
import { areNumbers, changeLook, FIRST_LOOK, lightAt } from "./look.js";
import { MOST_AVERAGED, Scene } from "./scene.js";
import { Controls } from "./ui/controls.js";
import { download, snapshot } from "./ui/snapshot.js";

export class RtiViewer extends HTMLElement {
  static observedAttributes = ["src", "label"];

  #controls;
  #source;
  #look = FIRST_LOOK;
  /** A region asked for before there was a picture to find it in. */
  #region;
  /** All that belongs to the open file: { decoder, opening, header, camera, canvas, scene }. */
  #file;
  #resizes = new ResizeObserver(() => this.#update());
  #followLink = () => (this.view = fromFragment(this.id, location.hash) ?? {});

  constructor() {
    super();
    const withCamera = (move) => (...values) => {
      if (this.#file?.camera) move(this.#file.camera, ...values);
      this.#update();
    };
    this.#controls = new Controls(this.attachShadow({ mode: "open" }), {
      change: (view) => (this.view = view),
      placeLight: (x, y) => (this.view = { light: lightAt(x, y, this.#look.light[2] < 0) }),
      nudgeLight: (dx, dy, flip = false) => {
        const [x, y, z] = this.#look.light;
        this.view = { light: lightAt(x + dx, y + dy, z < 0 !== flip) };
      },
      pan: withCamera((camera, dx, dy) => camera.pan(dx, dy)),
      zoom: withCamera((camera, factor, x, y) => camera.zoomBy(factor, x, y)),
      fit: withCamera((camera) => camera.fit()),
      ownsWheel: () => this.matches("[standalone], :focus-within, :fullscreen"),
      save: async () => download(await this.snapshot(), `${this.#title || "snapshot"}.png`),
      share: () => this.#share(),
      toggleFullScreen: () => (this.matches(":fullscreen") ? document.exitFullscreen() : this.requestFullscreen()),
      retry: () => this.#retry(),
    });
  }

  connectedCallback() {
    this.#resizes.observe(this);
    addEventListener("hashchange", this.#followLink);
    this.#followLink();
    this.#load();
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    removeEventListener("hashchange", this.#followLink);
    this.#close();
  }

  attributeChangedCallback(name, before, value) {
    if (name === "label") this.#controls.showFile(this.#file?.header, this.#title);
    else if (value !== before) this.open(value);
  }

  /** Show a URL, or a Blob such as a File. */
  open(source) {
    if (this.#source) this.#region = undefined;
    this.#source = source;
    this.#close();
    this.#load();
  }

  /** { light, region, mode, settings }. Setting it changes the parts that are given and usable. */
  get view() {
    return structuredClone({ ...this.#look, region: this.#file?.camera?.region ?? this.#region });
  }

  set view(view) {
    this.#look = changeLook(this.#look, view);
    if (areNumbers(view.region, 4) && view.region[2] > 0 && view.region[3] > 0) {
      this.#region = [...view.region];
      this.#file?.camera?.frame(this.#region);
    }
    this.#update();
  }

  /** The page's address, with a fragment that restores the view. */
  get link() {
    return location.href.split("#")[0] + (this.view.region ? toFragment(this.id, this.view) : "");
  }

  /** Resolves when the picture is final, or has failed. */
  async settled() {
    await this.#file?.opening;
    await this.#file?.scene?.settled();
  }

  /** The final picture as a PNG Blob, or null if there is none. */
  async snapshot() {
    await this.settled();
    const { scene, canvas, camera } = this.#file ?? {};
    return scene ? snapshot(canvas, canvas.width / camera.width, this.#mmPerScreenPixel) : null;
  }

  get #title() {
    return this.getAttribute("label") ?? this.#file?.header?.metadata.get("title") ?? "";
  }

  get #mmPerScreenPixel() {
    return this.#file.header.pixel_size_mm / this.#file.camera.zoom;
  }

  #load() {
    if (this.#file || !this.#source || !this.isConnected) return;
    const file = (this.#file = {});
    const closed = new Promise((resolve) => (file.onClose = resolve));
    this.#controls.showBusy(true);
    file.opening = Promise.race([closed, this.#start(file).catch((error) => this.#fail(error))]);
  }

  async #start(file) {
    const source = this.#source instanceof Blob ? this.#source : new URL(this.#source, document.baseURI).href;
    file.decoder = new Decoder();
    const header = await file.decoder.call("open", source);
    const canvas = document.createElement("canvas");
    file.scene = new Scene(canvas, file.decoder, header, {
      onError: (error) => this.#fail(error),
      onBusy: (busy) => this.#controls.showBusy(busy),
    });
    canvas.addEventListener("webglcontextlost", () => {
      if (file !== this.#file) return;
      this.#close();
      this.#fail(new ViewerError("The browser took back its graphics memory."));
    });
    const camera = new Camera(header, 2 ** -(header.networks - 1 + MOST_AVERAGED));
    if (this.#region) camera.frame(this.#region);
    Object.assign(file, { header, canvas, camera });
    this.#controls.parts.stage.append(canvas);
    this.#controls.showFile(header, this.#title);
    this.#controls.note("Drag to move the light");
    this.#update();
    this.dispatchEvent(new Event("load"));
  }

  #close() {
    const file = this.#file;
    this.#file = undefined;
    file?.onClose();
    file?.decoder?.close();
    file?.scene?.close();
    file?.canvas?.remove();
    this.#controls.showBusy(false);
    this.#controls.showProblem("");
    this.#controls.showFile(undefined, this.#title);
  }

  #fail(error) {
    const message = sentence(error);
    this.#controls.showBusy(false);
    this.#controls.showProblem(message);
    this.dispatchEvent(new ErrorEvent("error", { message }));
  }

  #retry() {
    this.#controls.showProblem("");
    if (this.#file?.scene) return this.#file.scene.retry();
    this.#close();
    this.#load();
  }

  #update() {
    this.#controls.showLook(this.#look);
    const { scene, camera } = this.#file ?? {};
    if (!camera || !this.clientWidth || !this.clientHeight) return;
    camera.resize(this.clientWidth, this.clientHeight);
    scene.show(camera.viewport, this.#look);
    this.#controls.showScale(this.#mmPerScreenPixel);
    this.dispatchEvent(new Event("change"));
  }

  async #share() {
    const { link } = this;
    try {
      history.replaceState(history.state, "", link);
      await navigator.clipboard.writeText(link);
      this.#controls.note("Link copied");
    } catch {
      // Plain http and most frames have no clipboard.
      prompt("Copy this link to the view:", link);
    }
  }
}

if (!customElements.get("rti-viewer")) customElements.define("rti-viewer", RtiViewer);
