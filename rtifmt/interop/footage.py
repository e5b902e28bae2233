"""A picture, a folder of frames or a video, as upright sRGB frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rtifmt.capture.listing import images_in, is_image
from rtifmt.capture.photofile import read_header, reading
from rtifmt.capture.zonal.upright import read_upright
from rtifmt.extras import needs_extra
from rtifmt.format.errors import CaptureError
from rtifmt.format.output import PathLike

_VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif")
_DEMUXERS = "mov,matroska,avi,gif"
"""Not playlists and the like, which name other files and hosts."""


class Footage:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.is_video = self.path.suffix.lower() in _VIDEOS and not self.path.is_dir()
        self.is_still = not (self.is_video or self.path.is_dir())
        self.fps: float | None = None
        self.pictures = images_in(self.path) if self.path.is_dir() else [self.path] * self.is_still
        """The frames' files; none for a video."""
        self.count = len(self.pictures)
        """0 for a video that does not say."""
        if self.is_video:
            with self._video() as stream:
                self.fps, self.count = float(stream.average_rate or 0) or None, stream.frames
        elif not self.pictures:
            raise CaptureError(f"{self.path} holds no pictures")
        elif self.is_still and self.path.exists() and not is_image(self.path):
            raise CaptureError(f"{self.path} is not a picture, a folder or a video ({', '.join(_VIDEOS)})")
        self._headers = [read_header(picture) for picture in self.pictures]

    def __iter__(self) -> Iterator[np.ndarray]:
        """uint8 or uint16 [H, W, 3]."""
        yield from map(read_upright, self._headers)
        if self.is_video:
            count = 0
            with self._video() as stream:
                for count, frame in enumerate(stream.container.decode(stream), 1):  # noqa: B007
                    yield np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
            if not count:
                raise CaptureError(f"{self.path} holds no frames")

    @contextmanager
    def _video(self) -> Iterator[Any]:
        with needs_extra("video", f"Reading {self.path.name}"):
            import av
        with reading(self.path), self.path.open("rb") as file:
            try:
                with av.open(file, "r", container_options={"format_whitelist": _DEMUXERS}) as container:
                    if not container.streams.video:
                        raise CaptureError(f"{self.path} holds no video")
                    yield container.streams.video[0]
            except av.FFmpegError as error:
                raise CaptureError(f"{self.path} is damaged, or not a video ({error.strerror})") from error


def mattes_for(footage: Footage, path: PathLike | None) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Each frame with its matte [H, W]. One picture serves every frame."""
    mattes = None if path is None else Footage(path)
    if mattes is None or mattes.is_still:
        matte = None if mattes is None else next(iter(mattes)).max(axis=2)
        return ((frame, matte) for frame in footage)
    unequal = CaptureError(f"{mattes.path} and {footage.path} do not have the same number of frames")
    if not (mattes.is_video or footage.is_video) and mattes.count != footage.count:
        raise unequal

    def pairs() -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        rest = iter(mattes)
        for frame in footage:
            if (matte := next(rest, None)) is None:
                raise unequal
            yield frame, matte.max(axis=2)
        if next(rest, None) is not None:
            raise unequal

    return pairs()
