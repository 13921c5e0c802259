import numpy as np
import pytest
from torch import nn

from unleak.training.inputs import by_length


@pytest.mark.parametrize(("width", "most_tokens"), [(32, 8192), (1024, 2048)])
def test_only_a_small_encoder_embeds_in_large_batches(width, most_tokens):
    lengths = np.random.default_rng(0).integers(1, 129, size=1000)
    batches = by_length(lengths, nn.Linear(width, width))
    assert sorted(np.concatenate(batches)) == list(range(1000))
    assert max(len(batch) * lengths[batch].max() for batch in batches) == most_tokens
