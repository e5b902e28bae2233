"""How far the subject moves between two Full-On frames, by optical flow.

Flow between a Full-On frame and an OLAT would take the change of light for movement.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from rtifmt.extras import needs_extra

with needs_extra("zonal", "Pairing zonal frames"):
    import cv2

_SIDES = 64, 768
"""Flow is found on frames whose shorter side is scaled to lie between these."""
_QUANTILE = 0.9
"""The movement is the one that this share of the subject stays within."""


def movements(frames: Iterable[np.ndarray]) -> Iterator[float]:
    """In pixels, from each RGB frame [H, W, 3] to the next."""
    finder, before = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST), None
    finder.setFinestScale(1)
    for frame in frames:
        scale = np.clip(min(frame.shape[:2]), *_SIDES) / min(frame.shape[:2])
        small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        grey = cv2.convertScaleAbs(
            cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), alpha=255 / np.iinfo(frame.dtype).max
        )
        if before is not None:
            flow = finder.calc(before, grey, None)  # type: ignore[call-overload]
            subject = before >= 0.25 * np.quantile(before[::4, ::4], 0.99)
            yield float(np.quantile(np.hypot(*flow[subject].T), _QUANTILE) / scale)
        before = grey
