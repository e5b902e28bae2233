"""A window in which dragging moves the light: python desktop_window.py FILE.nrti"""

import math
import sys
import tkinter as tk

import numpy as np

import rtifmt
from rtifmt_decoder.modes import MODES

LARGEST_SIDE = 1000


class Viewer(tk.Tk):
    def __init__(self, image: rtifmt.Image) -> None:
        super().__init__()
        self.title(image.metadata.get("title", image.name))
        self.image, self.light = image, (-0.5, 0.5, 0.7)
        self.level = next(n for n in range(image.levels) if max(image.size(n)) <= LARGEST_SIDE)
        width, height = image.size(self.level)
        self.pixels = np.empty((height, width, 3), np.uint8)
        self.mode, self.photo = tk.StringVar(self, "plain"), tk.PhotoImage(master=self)
        tk.OptionMenu(self, self.mode, *MODES).pack()
        self.picture = tk.Label(self, image=self.photo, borderwidth=0)
        self.picture.pack()
        for event in ("<Button-1>", "<B1-Motion>"):
            self.picture.bind(event, self.drag)
        self.mode.trace_add("write", lambda *_: self.draw())
        self.draw()

    def drag(self, event: tk.Event) -> None:
        height, width, _ = self.pixels.shape
        x, y = 2 * event.x / width - 1, 1 - 2 * event.y / height  # the light's y points up
        self.light = x, y, math.sqrt(max(1 - x * x - y * y, 0.02))
        self.draw()

    def draw(self) -> None:
        self.image.render(self.light, level=self.level, out=self.pixels, mode=self.mode.get())
        height, width, _ = self.pixels.shape
        self.photo.configure(data=b"P6 %d %d 255 " % (width, height) + self.pixels.tobytes())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Viewer(rtifmt.open(sys.argv[1])).mainloop()
