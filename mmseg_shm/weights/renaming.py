"""Turns the state dicts of other toolboxes into mmseg's."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor

StateDict = dict[str, Tensor]
Rules = Sequence[tuple[str, str]]

# Each rule rewrites the result of the ones before it. A key that ends up with no prefix of ours is dropped.
MLP: Rules = [(r"\.(mlp\.)?fc1\.", ".ffn.layers.0.0."), (r"\.(mlp\.)?fc2\.", ".ffn.layers.1.")]

# timm, and the Swin authors' own checkpoints.
TIMM_SWIN: Rules = [
    (r"^patch_embed\.proj\.", "backbone.patch_embed.projection."),
    (r"^patch_embed\.norm\.", "backbone.patch_embed.norm."),
    (r"^layers\.", "backbone.stages."),
    (r"^norm\.", "backbone.norm3."),
    (r"\.attn\.", ".attn.w_msa."),
    *MLP,
]

# transformers' Swin, alone or inside its MaskFormer.
TRANSFORMERS: Rules = [
    (r"^model\.pixel_level_module\.encoder\.hidden_states_norms\.", "backbone.norm"),
    (r"^model\.pixel_level_module\.encoder\.model\.(?!layernorm)|^swin\.", ""),
    (r"^layernorm\.", "backbone.norm3."),
    (r"^embeddings\.(patch_embeddings\.)?", "backbone.patch_embed."),
    (r"^encoder\.layers\.", "backbone.stages."),
    (r"\.layernorm_before\.", ".norm1."),
    (r"\.layernorm_after\.", ".norm2."),
    (r"\.attention\.self\.(q|k|v)(?:uery|ey|alue)\.", r".attn.w_msa.qkv.<\1>"),
    (r"\.attention\.self\.", ".attn.w_msa."),
    (r"\.attention\.output\.dense\.", ".attn.w_msa.proj."),
    (r"\.intermediate\.dense\.", ".fc1."),
    (r"\.output\.dense\.", ".fc2."),
    (r"^model\.pixel_level_module\.decoder\.", "decode_head.pixel_decoder."),
    (r"\.mask_projection\.", ".mask_feature."),
    # Its FPN levels run from coarse to fine, mmdet's from fine to coarse.
    *((rf"\.fpn\.layers\.{level}\.proj\.", f".lateral_convs.{2 - level}.") for level in range(3)),
    *((rf"\.fpn\.layers\.{level}\.block\.", f".output_convs.{2 - level}.") for level in range(3)),
    (r"\.fpn\.stem\.", ".last_feat_conv."),
    (r"(_convs\.\d|last_feat_conv)\.0\.", r"\1.conv."),
    (r"(_convs\.\d|last_feat_conv)\.1\.", r"\1.gn."),
    (r"^model\.transformer_module\.queries_embedder\.", "decode_head.query_embed."),
    (r"^model\.transformer_module\.input_projection\.", "decode_head.decoder_input_proj."),
    (r"^model\.transformer_module\.decoder\.layernorm\.", "decode_head.transformer_decoder.post_norm."),
    (r"^model\.transformer_module\.decoder\.", "decode_head.transformer_decoder."),
    (r"\.self_attn_layer_norm\.", ".norms.0."),
    (r"\.encoder_attn_layer_norm\.", ".norms.1."),
    (r"\.final_layer_norm\.", ".norms.2."),
    (r"\.encoder_attn\.", ".cross_attn."),
    (r"_attn\.(q|k|v)_proj\.", r"_attn.attn.in_proj_<\1>"),
    (r"_attn\.(o|out)_proj\.", "_attn.attn.out_proj."),
    *((rf"^mask_embedder\.{index}\.0\.", f"decode_head.mask_embed.{2 * index}.") for index in range(3)),
    (r"^class_predictor\.", "decode_head.cls_embed."),
    *MLP,
]

OUR_PREFIXES = ("backbone.", "decode_head.")


def to_mmseg(state: StateDict) -> StateDict:
    """``state`` under the names of an mmseg segmentor, whichever toolbox saved it."""
    state = {key.removeprefix("module."): tensor for key, tensor in state.items()}
    if any(key.startswith(OUR_PREFIXES) for key in state):
        return state
    if any(".layernorm_before." in key for key in state):
        return _reorder_merged_patches(_join_attention(_rename(state, TRANSFORMERS)))
    if "layers.0.blocks.0.attn.qkv.weight" in state:
        return _reorder_merged_patches(_rename(_merge_at_end_of_stage(state), TIMM_SWIN))
    # A bare backbone: mmseg's own, or a ResNet under torchvision's names, which are the same.
    return {f"backbone.{key}": tensor for key, tensor in state.items()}


def _rename(state: StateDict, rules: Rules) -> StateDict:
    renamed = {}
    for key, tensor in state.items():
        for pattern, replacement in rules:
            key = re.sub(pattern, replacement, key)
        if key.startswith(OUR_PREFIXES):
            renamed[key] = tensor
    return renamed


def _join_attention(state: StateDict) -> StateDict:
    """Stack the separate projections, marked ``<q>``, ``<k>`` and ``<v>``, into one."""
    joined = {key: tensor for key, tensor in state.items() if "<" not in key}
    for key in state:
        if "<q>" in key:
            joined[key.replace("<q>", "")] = torch.cat([state[key.replace("<q>", f"<{part}>")] for part in "qkv"])
    return joined


def _merge_at_end_of_stage(state: StateDict) -> StateDict:
    """timm merges patches at the start of a stage; everyone else at the end of the stage before."""
    if "layers.0.downsample.reduction.weight" in state:
        return state
    pattern = re.compile(r"^layers\.(\d)\.downsample")
    return {
        pattern.sub(lambda found: f"layers.{int(found[1]) - 1}.downsample", key): tensor
        for key, tensor in state.items()
    }


def _reorder_merged_patches(state: StateDict) -> StateDict:
    """Swin concatenates a 2x2 patch as (column, row, channel); mmseg unfolds it as (channel, row, column)."""
    return {
        key: tensor.unflatten(-1, (2, 2, -1)).transpose(-1, -3).flatten(-3) if ".downsample." in key else tensor
        for key, tensor in state.items()
    }
