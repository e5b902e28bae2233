"""Named arrays as safetensors bytes."""

from collections.abc import Mapping

import numpy as np
import safetensors
import safetensors.numpy

Expected = tuple[tuple[type, ...], tuple[int | None, ...]]
"""The dtypes that a tensor may have, and its shape, with None for a free length."""

MAX_JSON_BYTES = 1 << 17
"""The most that the safetensors header of one chunk may take."""


def pack(tensors: Mapping[str, np.ndarray]) -> bytes:
    # safetensors writes wrong values for arrays that are not contiguous.
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in tensors.items()})


def unpack(raw: bytes, expected: Mapping[str, Expected]) -> dict[str, np.ndarray]:
    """Exactly the `expected` tensors, all finite; a ValueError says what is wrong otherwise."""
    if int.from_bytes(raw[:8], "little") > MAX_JSON_BYTES:
        raise ValueError("its safetensors header is too large")
    try:
        tensors = safetensors.numpy.load(raw)
    except (safetensors.SafetensorError, KeyError, TypeError) as error:  # the last two: a dtype numpy lacks
        raise ValueError("it does not hold safetensors of known types") from error
    if tensors.keys() != expected.keys():
        raise ValueError("it does not hold the tensors that the header needs")
    for name, (dtypes, shape) in expected.items():
        array = tensors[name]
        fits = array.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, array.shape, strict=True)
        )
        if array.dtype not in dtypes or not fits:
            raise ValueError(f"its tensor {name} has the wrong type or shape")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"its tensor {name} is not finite")
    return tensors
