// A sphere seen from the camera, with the light and the captured lights on it.
import { fromCentre } from "./gestures.js";

export class LightBall {
  constructor(ball, placeLight) {
    this.ball = ball;
    const point = (event) => {
      const { x, y, radius } = fromCentre(event, ball);
      placeLight(x / radius, -y / radius);
    };
    ball.onpointerdown = (event) => {
      ball.setPointerCapture(event.pointerId);
      point(event);
    };
    ball.onpointermove = (event) => ball.hasPointerCapture(event.pointerId) && point(event);
  }

  showCaptured(lights) {
    const dots = (kept) => kept.map(([x, y]) => `M${x.toFixed(3)} ${(-y).toFixed(3)}h0`).join("");
    this.ball.querySelector("#front").setAttribute("d", dots(lights.filter(([, , z]) => z >= 0)));
    this.ball.querySelector("#behind").setAttribute("d", dots(lights.filter(([, , z]) => z < 0)));
  }

  showLight([x, y, z]) {
    this.ball.classList.toggle("rear", z < 0);
    this.ball.style.setProperty("--x", `${50 + 50 * x}%`);
    this.ball.style.setProperty("--y", `${50 - 50 * y}%`);
  }
}
