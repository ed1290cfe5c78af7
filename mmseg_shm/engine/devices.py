"""Which device a job runs on."""

import os

import torch
from mmengine.device import get_device

from mmseg_shm.errors import InputError

# Whoever sets one of these to a GPU's number has asked for it.
GPU_VARIABLES = ("CUDA_VISIBLE_DEVICES", "SLURM_STEP_GPUS", "SLURM_JOB_GPUS")
NO_GPU = ("", "-1", "NoDevFiles")


def default_device() -> str:
    """A GPU if there is one. torch passes over one that it cannot use, and the job would take weeks on the CPU."""
    if not torch.cuda.is_available() and _has_gpus():
        try:
            torch.cuda.init()
        except (AssertionError, RuntimeError) as error:
            cause = str(error).strip().splitlines()[0]
            raise InputError(
                f"This job has a GPU that torch cannot use: {cause} "
                "Install a build of torch that fits the driver, or set CUDA_VISIBLE_DEVICES=-1 to use the CPU."
            ) from error
    return get_device()


def named_device(name: str | None) -> torch.device:
    try:
        return torch.empty(0, device=name or default_device()).device
    except (AssertionError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"The device {name} is not available: {cause} Leave out --device, or use cpu.") from error


def has_bfloat16(device_type: str) -> bool:
    """In hardware. Emulated bfloat16 is slower than float32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _has_gpus() -> bool:
    for variable in GPU_VARIABLES:
        if variable in os.environ:
            return os.environ[variable] not in NO_GPU
    return torch.cuda.device_count() > 0  # It asks the driver's own library, which needs no fitting CUDA.
