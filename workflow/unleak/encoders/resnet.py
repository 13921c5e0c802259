"""ResNet-18 (He et al. 2016) from random weights, with its stem of a 7 × 7 layer and pooling."""

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import ResNetConfig, ResNetModel

from unleak.compute.devices import mixed_precision
from unleak.encoders.base import Encoder, EncoderInputs
from unleak.settings.encoders import ResNetSettings

_MOST_SHIFT = 4


class ResNet(Encoder):
    def __init__(self, settings: ResNetSettings, inputs: EncoderInputs) -> None:
        super().__init__()
        self.augment = settings.augment
        self.width = settings.widths[-1]
        config = ResNetConfig(
            num_channels=inputs.shape[0],
            embedding_size=settings.widths[0],
            hidden_sizes=list(settings.widths),
            depths=[2] * len(settings.widths),
            layer_type="basic",
        )
        self.body = ResNetModel(config)

    def forward(self, images: Tensor) -> Tensor:
        if self.training and self.augment:
            images = shift_and_mirror(images)
        with mixed_precision(self, images):
            embedding: Tensor = self.body(images).pooler_output.flatten(1)
        return embedding.to(images.dtype)


def shift_and_mirror(images: Tensor) -> Tensor:
    """A random crop of each padded image (n, channels, height, width), mirrored half the time."""
    n, _, height, width = images.shape
    device = images.device
    top, left = torch.randint(2 * _MOST_SHIFT + 1, (2, n, 1), device=device)
    rows = top + torch.arange(height, device=device)
    columns = left + torch.arange(width, device=device)
    columns = torch.where(torch.rand(n, 1, device=device) < 0.5, columns.flip(1), columns)
    padded = pad(images, [_MOST_SHIFT] * 4)
    each = torch.arange(n, device=device)[:, None, None]
    return padded[each, :, rows[:, :, None], columns[:, None]].permute(0, 3, 1, 2).contiguous()
