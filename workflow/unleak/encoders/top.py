"""The trained layers of a frozen transformer, on vectors that it has made already."""

from torch import Tensor

from unleak.compute.networks import mlp
from unleak.encoders.base import Encoder, EncoderInputs
from unleak.settings.encoders import TransformerSettings


class Top(Encoder):
    """The layers above a frozen encoder. Their weights have the names that `Transformer` loads."""

    def __init__(self, settings: TransformerSettings, inputs: EncoderInputs) -> None:
        super().__init__()
        widths = (*inputs.shape, *settings.top_layers)
        self.top = mlp(widths, settings.dropout)
        self.width = widths[-1]

    def forward(self, pooled: Tensor) -> Tensor:
        embedding: Tensor = self.top(pooled)
        return embedding
