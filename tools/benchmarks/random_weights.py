"""Random weights for the MaskFormer of ``transformers``, with which classes compete for every pixel."""

from typing import Any

import torch


@torch.no_grad()
def with_varied_answers(model: Any, inputs: torch.Tensor) -> Any:
    """Fresh queries all say the same, and a prediction of one class everywhere would agree with any other such."""
    for parameter in model.model.transformer_module.parameters():
        if parameter.dim() > 1:
            torch.nn.init.normal_(parameter, std=parameter.shape[1] ** -0.5)
    model.model.transformer_module.queries_embedder.weight.normal_(std=5)

    def balance(layer: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
        """Spreads the queries' answers, and lets every class have the same share of them."""
        layer.weight.div_(output[0].std(0).mean())
        layer.bias.sub_(layer.forward(inputs[0])[0].mean(0))
        for _ in range(20):
            layer.bias.sub_(layer.forward(inputs[0])[0].softmax(1).mean(0).log())

    def centre(layer: Any, _: Any, output: torch.Tensor) -> None:
        layer.bias.sub_(output.mean((0, 2, 3)))

    def spread(layer: Any, _: Any, output: torch.Tensor) -> None:
        scale = 16 * output[0].std(0).mean()  # Masks have 256 channels.
        layer.bias.sub_(output[0].mean(0)).div_(scale)
        layer.weight.div_(scale)

    model.config.use_auxiliary_loss = False
    with (
        model.class_predictor.register_forward_hook(balance),
        model.model.pixel_level_module.decoder.mask_projection.register_forward_hook(centre),
        model.mask_embedder.layers[-1].layers[0].register_forward_hook(spread),
    ):
        model(inputs)
    model.config.use_auxiliary_loss = True
    return model
