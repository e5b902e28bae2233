"""Named arrays as safetensors bytes."""

import json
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
    if (size := int.from_bytes(raw[:8], "little")) > MAX_JSON_BYTES:
        raise ValueError("its safetensors header is too large")
    try:
        # Counted first: a header has room for thousands of empty tensors, which are slow to make.
        few = json.loads(raw[8 : 8 + size], object_pairs_hook=len) <= len(expected) + 1
        tensors = safetensors.numpy.load(raw) if few else {}
    # KeyError and TypeError: a dtype that numpy lacks.
    except (safetensors.SafetensorError, ValueError, RecursionError, KeyError, TypeError) as error:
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
