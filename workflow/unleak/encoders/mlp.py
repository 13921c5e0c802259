"""A perceptron on a table's features, or on an image's pixels."""

import math

from torch import Tensor, nn

from unleak.compute.networks import mlp
from unleak.encoders.base import Encoder, EncoderInputs
from unleak.settings.encoders import MlpSettings


class Mlp(Encoder):
    def __init__(self, settings: MlpSettings, inputs: EncoderInputs) -> None:
        super().__init__()
        widths = [math.prod(inputs.shape), *settings.layers]
        self.width = widths[-1]
        self.layers = mlp(widths, settings.dropout, nn.ReLU)

    def forward(self, features: Tensor) -> Tensor:
        embedding: Tensor = self.layers(features.flatten(1))
        return embedding.relu() if self.layers else embedding
