"""A second device with no GPU. Real values flow, and an operation that mixes it with the CPU is an error.

It finds a missing ``.to(device)`` and a ``.numpy()`` on the device. It says nothing of kernels, NCCL or speed.
Run as a program, it trains, validates and inspects each given config on that device.
"""

import sys
from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend(rename="remote")
DEVICE = torch.device("remote", 0)
torch.remote.get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
aten = torch.ops.aten
# As on a GPU, these take tensors from both sides.
CROSSING = (aten.copy_, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = dict(strides=values.stride(), storage_offset=values.storage_offset(), dtype=values.dtype)
        wrapper = torch.Tensor._make_wrapper_subclass(cls, values.shape, device=DEVICE, **layout)
        wrapper.on_host = values
        return wrapper

    def data_ptr(self):
        return self.on_host.data_ptr()

    def __repr__(self):
        return f"Remote({self.shape})"

    def tolist(self):
        return self.on_host.tolist()

    def __reduce_ex__(self, protocol):
        return self.on_host.__reduce_ex__(protocol)

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return run(operation, args, kwargs or {})


class TwoDevices(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return run(operation, args, kwargs or {})


def made_on_the_host(make):
    """``torch.tensor`` moves its values past every dispatch mode."""

    def make_and_move(*args, device=None, **kwargs):
        return make(*args, **kwargs).to(device)

    return make_and_move


def run(operation, args, kwargs):
    tensors = [one for one in tree_leaves((args, kwargs)) if isinstance(one, torch.Tensor)]
    has_remote, wanted = any(isinstance(one, Remote) for one in tensors), kwargs.get("device")
    is_remote = wanted.type == DEVICE.type if wanted else has_remote
    if not (has_remote or is_remote):
        return operation(*args, **kwargs)
    strays = [one for one in tensors if not isinstance(one, Remote) and one.ndim]
    may_cross = operation.overloadpacket in CROSSING and (
        isinstance(args[0], Remote) or operation is aten.copy_.default
    )
    if has_remote and strays and not may_cross:
        raise RuntimeError(f"{operation} mixes two devices")
    on_host = tree_map_only(Remote, lambda one: one.on_host, (args, kwargs))
    result = operation(*on_host[0], **({**on_host[1], "device": torch.device("cpu")} if wanted else on_host[1]))
    if not is_remote:
        return result
    wrapped = tree_map(lambda one: Remote(one) if isinstance(one, torch.Tensor) else one, result)
    return return_and_correct_aliasing(operation, args, kwargs, wrapped) if has_remote else wrapped


def train_and_inspect(config, photo):
    import mmengine.runner.runner

    from mmseg_shm import Inspector
    from mmseg_shm.configs import load_config
    from mmseg_shm.engine.runner import build_runner

    mmengine.runner.runner.get_device = lambda: DEVICE
    work_dir = Path(Path(config).stem)
    runner = build_runner(load_config(config, {"work_dir": str(work_dir)}))
    runner.train()
    assert isinstance(next(runner.model.parameters()), Remote)
    inspector = Inspector(work_dir / "iter_1.pth", device=str(DEVICE))
    assert inspector.models.segmenters[0].network.device == DEVICE
    inspector(photo)


if __name__ == "__main__":
    torch.autograd.set_multithreading_enabled(False)
    torch.tensor, torch.as_tensor = made_on_the_host(torch.tensor), made_on_the_host(torch.as_tensor)
    Remote.new_tensor = lambda self, values: torch.tensor(values, dtype=self.dtype, device=DEVICE)
    with TwoDevices():
        for path in sys.argv[2:]:
            train_and_inspect(path, sys.argv[1])
            print("Done with", path)
