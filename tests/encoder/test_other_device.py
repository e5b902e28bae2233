"""The GPU path, without a GPU: tensors that compute on the CPU but refuse what a CUDA tensor refuses.

They claim the `meta` device, cannot become NumPy arrays, and cannot meet CPU tensors except as indices,
scalars or the source of a copy.
"""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

import rtifmt
from rtifmt.format import threads
from rtifmt_encoder import api
from rtifmt_encoder.nrf import levels, sensitivity
from tests.encoder.scenes import LIGHTS, PHOTOS, QUICK, encoded

aten = torch.ops.aten
AWAY = torch.device("meta")
MAY_MIX = (aten.copy_.default, aten.index.Tensor, aten.index_put_.default, aten.index_put.default)


class Away(torch.Tensor):
    @staticmethod
    def __new__(cls, real):
        shell = cls._make_wrapper_subclass(
            cls, real.shape, real.stride(), real.storage_offset(), dtype=real.dtype, device=AWAY
        )
        shell.real_tensor = real
        return shell

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return dispatch(function, args, kwargs or {})


def dispatch(function, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    shells = {id(tensor.real_tensor): tensor for tensor in tensors if isinstance(tensor, Away)}
    at_home = any(not isinstance(tensor, Away) and tensor.ndim for tensor in tensors)
    if shells and at_home:
        assert function in MAY_MIX, f"{function} mixes devices"
        assert function is aten.copy_.default or isinstance(args[0], Away), "a CPU tensor has a GPU index"
    away = kwargs["device"] == AWAY if kwargs.get("device") else bool(shells)
    if function is aten.copy_.default:
        away = isinstance(args[0], Away)
    args, kwargs = tree_map(lambda leaf: leaf.real_tensor if isinstance(leaf, Away) else leaf, (args, kwargs))
    if kwargs.get("device"):
        kwargs["device"] = torch.device("cpu")

    def sent(leaf):
        if not (away and isinstance(leaf, torch.Tensor)):
            return leaf
        return shells[id(leaf)] if id(leaf) in shells else Away(leaf)

    return tree_map(sent, function(*args, **kwargs))


class Device(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return dispatch(function, args, kwargs or {})


TINY = replace(QUICK, steps=40, teacher_steps=20, tuning_steps=10, refining_steps=2)
PAPER = replace(rtifmt.PRESETS["paper"], hidden=(8,) * 4, encoder_width=4, epochs=2)


@pytest.mark.parametrize(
    ("preset", "near", "keywords"),
    [
        (TINY, False, {"bpp": 150}),
        (replace(TINY, samples=10, target_psnr=20), True, {"color": "luminance"}),
        (PAPER, False, {}),
    ],
)
def test_every_tensor_is_on_the_right_device(tmp_path, monkeypatch, preset, near, keywords):
    photos = np.tile(PHOTOS[::2, 20:28], (1, 1, 7, 1)) if near else PHOTOS[::2, 20:44, :24]
    monkeypatch.setattr(sensitivity, "_BATCHES", 6)
    capture = rtifmt.Capture.from_arrays(photos, LIGHTS[::2])
    if near:
        capture = replace(capture, positions=capture.lights * 2000)
        monkeypatch.setattr(levels, "_STEPS", 3)
        monkeypatch.setattr(levels, "_AVERAGED_PIXELS", 3000)
    expected = encoded(tmp_path, capture, preset, **keywords)[1].psnr
    monkeypatch.setattr(api, "device_named", lambda name: AWAY)
    monkeypatch.setattr(threads, "usable_cores", lambda: 1)  # a dispatch mode holds for one thread
    monkeypatch.setattr(torch, "autocast", lambda *args, **kwargs: nullcontext())
    adam = torch.optim.Adam
    monkeypatch.setattr(torch.optim, "Adam", lambda *args, fused, **kwargs: adam(*args, **kwargs))
    with Device():
        assert encoded(tmp_path, capture, preset, **keywords)[1].psnr == pytest.approx(expected, abs=0.5)
