"""The MLP probe of Colombo et al. 2022, appendix D.1, stopped early on validation rows."""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unleak.networks import AdamW, mlp
from unleak.probing.samples import Codes, Sample, balancing_weights
from unleak.storage.embeddings import Matrix
from unleak.study.settings.probes import ProbeSettings

Predictor = Callable[[Matrix], Codes]

_MIN_STEPS_BETWEEN_CHECKS = 20


def paper_width(embedding_width: int) -> int:
    """The paper uses 128 on its 256-wide GRU, and 768 on BERT."""
    return embedding_width if embedding_width > 256 else 128


def fit_mlp(
    fitting: Sample,
    validation: Sample,
    settings: ProbeSettings,
    *,
    width: int,
    balanced: bool,
    device: torch.device,
) -> Predictor:
    """Fit a probe, and keep its most accurate state. `balanced` weighs all values alike."""
    torch.manual_seed(settings.seed)
    x, s, weights = _tensors(fitting, balanced, device)
    held_x, held_s, held_weights = _tensors(validation, balanced, device)
    hidden = [width] * settings.layers
    values = int(max(s.max(), held_s.max())) + 1
    network = mlp([x.shape[1], *hidden, values], settings.dropout).to(device)
    optimizer = AdamW(network.parameters())

    batches = islice(_batches(len(x), settings.batch_size, device), settings.max_steps)
    check_every = max(_MIN_STEPS_BETWEEN_CHECKS, len(x) // (3 * settings.batch_size))
    best_state, best_score, best_loss, waited = network.state_dict(), -math.inf, math.inf, 0
    while waited < settings.patience and (stretch := list(islice(batches, check_every))):
        network.train()
        for rows in stretch:
            _loss(network(x[rows]), s[rows], weights[rows]).backward()
            optimizer.step(settings.learning_rate)
        logits = _logits(network, held_x)
        score = float((held_weights * (logits.argmax(dim=1) == held_s)).mean())
        loss = float(_loss(logits, held_s, held_weights))
        waited = 0 if score > best_score or loss < best_loss else waited + 1
        if score > best_score:
            best_state, best_score = deepcopy(network.state_dict()), score
        best_loss = min(best_loss, loss)
    if best_loss == math.inf:
        # Its guesses would be constant, and pass for an embedding that leaks nothing.
        raise FloatingPointError("The probe's loss is not finite. Lower probes.learning_rate.")
    network.load_state_dict(best_state)

    def predict(vectors: Matrix) -> Codes:
        return _logits(network, _features(vectors, device)).argmax(dim=1).cpu().numpy()

    return predict


def _features(vectors: Matrix, device: torch.device) -> Tensor:
    # Whitening leaves no column of a constant embedding, and a layer needs one.
    columns = vectors if vectors.shape[1] else np.zeros((len(vectors), 1), np.float32)
    return torch.from_numpy(columns).to(device)


def _tensors(sample: Sample, balanced: bool, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    weights = balancing_weights(sample.attribute) if balanced else np.ones(len(sample))
    return (
        _features(sample.vectors, device),
        torch.tensor(sample.attribute, device=device),
        torch.tensor(weights, dtype=torch.float32, device=device),
    )


def _batches(rows: int, size: int, device: torch.device) -> Iterator[Tensor]:
    while True:
        yield from torch.randperm(rows).to(device).tensor_split(math.ceil(rows / size))


def _loss(logits: Tensor, s: Tensor, weights: Tensor) -> Tensor:
    return (weights * cross_entropy(logits, s, reduction="none")).mean()


@torch.no_grad()
def _logits(network: nn.Module, x: Tensor) -> Tensor:
    network.eval()
    return torch.cat([network(part) for part in x.split(4096)])
