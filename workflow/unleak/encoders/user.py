"""An encoder that a study names as `file.py:Name`."""

import torch

from unleak.encoders.base import Encoder, EncoderInputs, Tokens
from unleak.errors import InputError
from unleak.settings.encoders import UserEncoderSettings
from unleak.settings.user_code import build, load_class, place


def build_encoder(settings: UserEncoderSettings, inputs: EncoderInputs) -> Encoder:
    """Refuses, before training, an encoder that does not keep the promises of `Encoder`."""
    encoder: Encoder = build(settings, load_class(settings.code, Encoder), settings, inputs)
    width = getattr(encoder, "width", None)
    if not isinstance(width, int):
        raise InputError(f"{place(settings.code)} should set self.width, its embedding's width.")
    ids = torch.linspace(0, inputs.vocabulary_size - 1, 10).long()[1:-1].reshape(2, 4)
    with torch.no_grad():
        together = encoder.eval()(Tokens(ids, torch.tensor([3, 4])))
        if together.shape != (2, width):
            raise InputError(
                f"{place(settings.code)} gives two texts the shape {tuple(together.shape)}. "
                f"It should be (2, width), and its width is {width}."
            )
        alone = encoder(Tokens(ids[:1, :3], torch.tensor([3])))
    if not torch.allclose(together[:1], alone, rtol=1e-3, atol=1e-3):
        raise InputError(
            f"{place(settings.code)} embeds a text differently beside a longer one. Leave the "
            "padding out with tokens.mask, and draw nothing at random in eval mode."
        )
    return encoder.train()
