"""Writes H.264 in MP4, as every player takes it."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, BinaryIO

import pyvips

from rtifmt.extras import needs_extra
from rtifmt.format.errors import OutputError
from rtifmt.format.output import PathLike


def write_mp4(
    path: PathLike,
    file: BinaryIO,
    pictures: Iterable[pyvips.Image],
    width: int,
    height: int,
    fps: float,
    options: Mapping[str, Any],
) -> None:
    with needs_extra("video", "Writing MP4"):
        import av

    # 4:2:0, the only sampling that every player takes, needs even sides.
    width, height = width + width % 2, height + height % 2
    try:
        with av.open(file, "w", format="mp4") as container:
            stream = container.add_stream("h264", Fraction(fps).limit_denominator(1001), dict(options))
            assert isinstance(stream, av.VideoStream)
            stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
            # Untagged, players guess the matrix from the size. In H.273, 1 is BT.709 and 13 the sRGB curve.
            codec = stream.codec_context
            codec.colorspace, codec.color_primaries, codec.color_trc = 1, 1, 13
            for picture in pictures:
                even = picture.embed(0, 0, width, height, extend="copy").numpy()
                frame = av.VideoFrame.from_ndarray(even, format="rgb24")
                container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709")))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
