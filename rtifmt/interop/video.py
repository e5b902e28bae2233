"""A video's frames, as a player shows them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rtifmt.capture.photofile import reading
from rtifmt.extras import needs_extra
from rtifmt.format.errors import CaptureError

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif")
_DEMUXERS = "mov,matroska,avi,gif"
"""Not playlists and the like, which name other files and hosts."""


class Video:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._stream() as stream:
            self.fps: float | None = float(stream.average_rate or 0) or None
            self.count: int = stream.frames
            """0 if it does not say."""

    def __iter__(self) -> Iterator[np.ndarray]:
        """uint8 [H, W, 3], upright and with square pixels."""
        first, end = None, 0.0
        with self._stream() as stream:
            for frame in stream.container.decode(stream):
                start = frame.time or 0
                first, end = (
                    start if first is None else first,
                    start + float(frame.duration * stream.time_base),
                )
                width = round(frame.width * (stream.sample_aspect_ratio or 1))
                yield _upright(frame.to_ndarray(format="rgb24", width=width, height=frame.height), frame)
            declared = _seconds(stream)
        if first is None:
            raise CaptureError(f"{self._path} holds no frames")
        if end - min(first, 0) + 3 / (self.fps or 1) < declared:
            raise CaptureError(f"{self._path} is cut short, at {end:.1f} of {declared:.1f} s")

    @contextmanager
    def _stream(self) -> Iterator[Any]:
        with needs_extra("video", f"Reading {self._path.name}"):
            import av
        with reading(self._path), self._path.open("rb") as file:
            try:
                with av.open(file, "r", container_options={"format_whitelist": _DEMUXERS}) as container:
                    if not container.streams.video:
                        raise CaptureError(f"{self._path} holds no video")
                    yield container.streams.video[0]
            except av.FFmpegError as error:
                raise CaptureError(f"{self._path} is damaged, or not a video ({error.strerror})") from error


def _seconds(stream: Any) -> float:
    """How long the header says that the pictures last, or 0. The file's length may be its sound's."""
    container = stream.container
    if container.format.name == "avi":  # FFmpeg shortens the duration of one that is cut short
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0


def _upright(pixels: np.ndarray, frame: Any) -> np.ndarray:
    """The display matrix sends the stored (x, y) to (a x + c y, b x + d y)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
