"""The GPU path, without a GPU: tensors that compute on the CPU but refuse what a CUDA tensor refuses.

They claim the `meta` device, cannot become NumPy arrays, and cannot meet CPU tensors except as indices,
scalars or the source of a copy.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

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
