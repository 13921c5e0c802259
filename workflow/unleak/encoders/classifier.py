"""The model: an encoder, and a head that predicts the label from its embedding."""

from collections.abc import Sequence
from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from unleak.compute.networks import mlp
from unleak.encoders.base import Encoder, EncoderInputs
from unleak.encoders.gaussian import GaussianEncoder
from unleak.encoders.inputs import Features, Indices, Texts, in_batches
from unleak.encoders.projected import Erased, Projected
from unleak.encoders.top import Top
from unleak.settings.encoders import EncoderSettings, TransformerSettings
from unleak.settings.registry import ENCODERS
from unleak.settings.regularizers import (
    EraserSettings,
    OrthogonalSettings,
    RegularizerSettings,
)
from unleak.store.embeddings import Matrix


class Classifier(nn.Module):
    def __init__(
        self,
        encoder: Encoder,
        head_layers: Sequence[int],
        dropout: float,
        labels: int,
        activation: type[nn.Module] = nn.LeakyReLU,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Sequential(
            nn.Dropout(dropout), mlp([encoder.width, *head_layers, labels], dropout, activation)
        )

    def trained_weights(self) -> dict[str, Tensor]:
        """A copy of all but the frozen parameters, which the pretrained model holds already."""
        frozen = {
            name
            for name, parameter in self.named_parameters(remove_duplicate=False)
            if not parameter.requires_grad
        }
        state = self.state_dict()
        return {name: state[name].to("cpu", copy=True) for name in state if name not in frozen}

    @torch.no_grad()
    def add_to_scores(self, offsets: Matrix) -> None:
        """Move the head's last bias, so that every runtime gives the same scores."""
        *_, last = (layer for layer in self.head.modules() if isinstance(layer, nn.Linear))
        last.bias.add_(torch.from_numpy(offsets).to(last.bias.device))

    def infer(self, inputs: Texts | Features, rows: Indices) -> list[Matrix]:
        """The embeddings, the scores, and from a stochastic encoder a sample."""
        # Its own generator, so that looking at a model does not change its training.
        noise = torch.Generator(inputs.device).manual_seed(0)

        def forward(batch: object) -> tuple[Tensor, ...]:
            if isinstance(self.encoder, GaussianEncoder):
                code = self.encoder.distribution(batch)
                return code.mean, self.head(code.mean), code.sample(noise)
            z = self.encoder(batch)
            return z, self.head(z)

        self.eval()
        return in_batches(forward, self.encoder, inputs, rows)


def build_classifier(
    settings: EncoderSettings, method: RegularizerSettings, inputs: EncoderInputs, labels: int
) -> Classifier:
    encoder: Encoder
    if isinstance(settings, TransformerSettings) and inputs.shape:
        encoder = Top(settings, inputs)
    else:
        encoder = ENCODERS.load(settings.kind)(settings, inputs)
    if settings.width:
        encoder = Projected(encoder, settings.width)
    if method.classifier:
        built: Classifier = resolve_name(method.classifier)(encoder, settings, method, labels)
        return built
    return Classifier(encoder, settings.head_layers, settings.dropout, labels)


def gaussian_classifier(
    encoder: Encoder, settings: EncoderSettings, method: OrthogonalSettings, labels: int
) -> Classifier:
    layers = () if method.linear else method.layers
    return Classifier(GaussianEncoder(encoder, method), layers, 0, labels, nn.ReLU)


def erased_classifier(
    encoder: Encoder, settings: EncoderSettings, method: EraserSettings, labels: int
) -> Classifier:
    erased = Erased(encoder, encoder.width)
    return Classifier(erased, settings.head_layers, settings.dropout, labels)
