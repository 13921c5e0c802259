"""The baseline: the script that a researcher would write, with the same models and batches."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import torch
from geomloss import SamplesLoss
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pack_padded_sequence
from transformers import AutoModel

from unleak.training.corpus import Batch


def mlp(widths: Sequence[int], dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.LeakyReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers[:-2])


class Gru(nn.Module):
    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.word_pieces = nn.Sequential(nn.Embedding(vocabulary_size, 64), nn.Dropout(0.2))
        self.gru = nn.GRU(64, 128, 2, batch_first=True, dropout=0.2, bidirectional=True)
        self.head = nn.Sequential(nn.Dropout(0.2), mlp([256, 128, 2], 0.2))

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        packed = pack_padded_sequence(self.word_pieces(ids), lengths, True, enforce_sorted=False)
        last = self.gru(packed)[1]
        return torch.cat([last[-2], last[-1]], dim=1)


class Bert(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.body = AutoModel.from_pretrained(folder, add_pooling_layer=False).train()
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(self.body.config.hidden_size, 2))

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        mask = (torch.arange(ids.shape[1]) < lengths[:, None]).to(ids.device)
        with torch.autocast(ids.device.type, torch.bfloat16, enabled=ids.is_cuda):
            z: Tensor = self.body(input_ids=ids, attention_mask=mask).last_hidden_state[:, 0]
        return z.float()


def stepper(
    model: Gru | Bert,
    next_batch: Callable[[], Batch],
    *,
    sinkhorn: bool = False,
    rate: float = 1e-5,
) -> Callable[[], None]:
    optimizer = torch.optim.AdamW(model.parameters(), rate)
    divergence = SamplesLoss("sinkhorn", p=1, blur=0.05, backend="tensorized")

    def step() -> None:
        batch = next_batch()
        assert not isinstance(batch.inputs, Tensor)
        z = model(batch.inputs.ids, batch.inputs.lengths)
        loss = cross_entropy(model.head(z), batch.label)
        if sinkhorn:
            loss = loss + divergence(z[batch.attribute == 0], z[batch.attribute == 1])
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()

    return step


def probe(
    x: Tensor, s: Tensor, held_x: Tensor, held_s: Tensor, steps: int, every: int, patience: int = 10
) -> float:
    """Its best validation accuracy. It stops once neither that nor the loss has gained for long."""
    network = mlp([x.shape[1], 128, 128, 128, 2], 0.1).to(x.device)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0)
    best, least, waited = 0.0, torch.inf, 0
    for step, rows in enumerate(torch.randint(len(x), (steps, 128), device=x.device), 1):
        optimizer.zero_grad()
        cross_entropy(network(x[rows]), s[rows]).backward()
        optimizer.step()
        if step % every == 0:
            with torch.no_grad():
                logits = network.eval()(held_x)
            network.train()
            score = (logits.argmax(1) == held_s).float().mean().item()
            loss = cross_entropy(logits, held_s).item()
            waited = 0 if score > best or loss < least else waited + 1
            best, least = max(best, score), min(least, loss)
            if waited >= patience:
                break
    return best
