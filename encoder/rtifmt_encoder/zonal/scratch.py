"""Arrays that may be larger than memory."""

import math
import os
from typing import BinaryIO

import numpy as np
import numpy.typing as npt


def scratch_array(file: BinaryIO, dtype: npt.DTypeLike, shape: tuple[int, ...]) -> np.ndarray:
    """Zeros, in `file`. Its space is claimed now, since a full disk would later be a signal, not an error."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), 0, math.prod(shape) * np.dtype(dtype).itemsize)
    return np.asarray(np.memmap(file, np.dtype(dtype), "w+", shape=shape))
