"""Parameter groups, and optimiser steps that survive a broken batch."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.logging import print_log
from mmengine.optim import AmpOptimWrapper, OptimWrapper
from mmseg.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, OPTIMIZERS
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _NormBase

from mmseg_shm.engine.devices import has_bfloat16
from mmseg_shm.errors import InputError

# Above the 16 or so halvings that float16's loss scale may need when training starts.
MAX_SKIPPED_IN_A_ROW = 30
NO_DECAY_MODULES = (_NormBase, nn.GroupNorm, nn.LayerNorm, nn.Embedding)
NO_DECAY_NAMES = ("relative_position_bias_table", "absolute_pos_embed")


@OPTIM_WRAPPERS.register_module()
class SkippingOptimWrapper(OptimWrapper):
    """Skips a step whose gradients are not finite, and logs the count as ``skipped_steps``.

    DDP has averaged the gradients by then, so all ranks take the same decision without another word.
    """

    skipped_in_a_row = 0
    norm_statistics: Sequence[Tensor] = ()

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        if not hasattr(self, "sound_statistics"):
            norms = (module for module in model.modules() if isinstance(module, _NormBase))
            self.norm_statistics = [one for norm in norms for one in norm.buffers() if one.is_floating_point()]
            self.sound_statistics = [one.clone() for one in self.norm_statistics]
        with super().optim_context(model):
            yield

    def step(self, **kwargs: Any) -> None:
        finite = math.isfinite(self._clipped_norm())
        self._step_optimiser(finite, **kwargs)
        if self.norm_statistics:  # The forward pass of a broken step has already spoilt BatchNorm's statistics.
            newer, older = self.norm_statistics, self.sound_statistics
            torch._foreach_copy_(*((older, newer) if finite else (newer, older)))
        self.skipped_in_a_row = 0 if finite else self.skipped_in_a_row + 1
        if not finite:
            self._count_skipped_step()

    def _step_optimiser(self, finite: bool, **kwargs: Any) -> None:
        if finite:
            self.optimizer.step(**kwargs)

    def _clipped_norm(self) -> float:
        """Clips the gradients, and returns their norm from before. Each such read makes the host wait for a GPU."""
        parameters = [one for group in self.optimizer.param_groups for one in group["params"] if one.grad is not None]
        if self.clip_grad_kwargs and self.grad_name == "grad_norm":
            norm = float(self.clip_func(parameters, **self.clip_grad_kwargs))
            self.message_hub.update_scalar("train/grad_norm", norm)
            return norm
        norm = float(nn.utils.get_total_norm([parameter.grad for parameter in parameters]))
        if self.clip_grad_kwargs:
            self._clip_grad()
        return norm

    def _count_skipped_step(self) -> None:
        skipped = self.message_hub.get_info("skipped_steps", 0) + 1
        self.message_hub.update_info("skipped_steps", skipped)
        self.message_hub.update_scalar("train/skipped_steps", skipped)
        print_log(f"Skipped a step with NaN or infinite gradients ({skipped} so far).", "current", logging.WARNING)
        if self.skipped_in_a_row >= MAX_SKIPPED_IN_A_ROW:
            raise InputError(
                f"Training stopped: {self.skipped_in_a_row} steps in a row had NaN or infinite gradients. "
                "Lower the learning rate or drop --amp, then continue from the last checkpoint with --resume."
            )


@OPTIM_WRAPPERS.register_module()
class Float16OptimWrapper(SkippingOptimWrapper, AmpOptimWrapper):
    """Mixed precision with a loss scale, for GPUs that lack bfloat16."""

    def _clipped_norm(self) -> float:
        self.loss_scaler.unscale_(self.optimizer)
        return super()._clipped_norm()

    def _step_optimiser(self, finite: bool, **kwargs: Any) -> None:
        """The scaler skips a broken step by itself, and must see it to lower its scale."""
        self.loss_scaler.step(self.optimizer, **kwargs)
        self.loss_scaler.update(self._scale_update_param)


@OPTIM_WRAPPERS.register_module()
class BFloat16OptimWrapper(SkippingOptimWrapper):
    """Mixed precision on a GPU or a CPU. bfloat16 has the range of float32, so it needs no loss scale."""

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        device = next(model.parameters()).device.type
        with super().optim_context(model), torch.autocast(device, torch.bfloat16):
            yield


def _with_our_wrapper(settings: dict) -> dict:
    """``AmpOptimWrapper`` becomes the fastest mixed precision that the hardware has, unless it names a dtype."""
    if settings["type"] not in ("OptimWrapper", "AmpOptimWrapper"):
        return settings
    unscaled = {key: value for key, value in settings.items() if key not in ("loss_scale", "dtype")}
    if settings["type"] == "AmpOptimWrapper":
        if settings.get("dtype", "bfloat16" if has_bfloat16(get_device()) else None) == "bfloat16":
            return {**unscaled, "type": "BFloat16OptimWrapper"}
        if torch.cuda.is_available():
            return {**settings, "type": "Float16OptimWrapper"}
        print_log("This CPU has no fast half precision, so training runs in float32.", "current")
    return {**unscaled, "type": "SkippingOptimWrapper"}


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class SHMOptimWrapperConstructor:
    """Builds an optimiser with no decay on norms, embeddings and position tables, that skips broken steps.

    mmengine's ``custom_keys`` cannot say this: a parameter that matches a key loses ``norm_decay_mult``.
    The config keeps ``type='OptimWrapper'``, because mmseg's ``--amp`` accepts no other.

    Args:
        paramwise_cfg: ``backbone_lr_mult`` scales the backbone's learning rate. ``decay_all`` exempts nothing.
    """

    def __init__(self, optim_wrapper_cfg: dict, paramwise_cfg: dict | None = None) -> None:
        self.wrapper_cfg = dict(optim_wrapper_cfg)
        options = dict(paramwise_cfg or {})
        self.backbone_lr_mult = options.pop("backbone_lr_mult", 1.0)
        self.decay_all = options.pop("decay_all", False)
        if options:
            raise InputError(
                f"SHMOptimWrapperConstructor has no paramwise option {next(iter(options))!r}. "
                "Use backbone_lr_mult or decay_all, or constructor='DefaultOptimWrapperConstructor'."
            )

    def __call__(self, model: nn.Module) -> OptimWrapper:
        wrapper_cfg = _with_our_wrapper(dict(self.wrapper_cfg))
        optimizer_cfg = dict(wrapper_cfg.pop("optimizer"))
        groups = [
            {
                "params": parameters,
                "lr": optimizer_cfg["lr"] * (self.backbone_lr_mult if in_backbone else 1.0),
                "weight_decay": optimizer_cfg.get("weight_decay", 0.0) if decays or self.decay_all else 0.0,
            }
            for (in_backbone, decays), parameters in sorted(_grouped_parameters(model).items())
        ]
        optimizer = OPTIMIZERS.build({**optimizer_cfg, "params": groups})
        return OPTIM_WRAPPERS.build({**wrapper_cfg, "optimizer": optimizer})


def _grouped_parameters(model: nn.Module) -> dict[tuple[bool, bool], list[nn.Parameter]]:
    """Trainable parameters by (is in the backbone, decays)."""
    groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
    for path, module in model.named_modules():
        for name, parameter in module.named_parameters(recurse=False):
            if parameter.requires_grad:
                decays = not isinstance(module, NO_DECAY_MODULES) and name not in NO_DECAY_NAMES
                groups.setdefault(("backbone" in path.split("."), decays), []).append(parameter)
    return groups
