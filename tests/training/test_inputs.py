import weakref

import numpy as np
import pytest
import torch
from torch import nn

from unleak.encoders.inputs import Features, by_length, in_batches


@pytest.mark.parametrize(("width", "most_tokens"), [(32, 8192), (1024, 2048)])
def test_only_a_small_encoder_embeds_in_large_batches(width, most_tokens):
    lengths = np.random.default_rng(0).integers(1, 129, size=1000)
    batches = by_length(lengths, nn.Linear(width, width))
    assert sorted(np.concatenate(batches)) == list(range(1000))
    assert max(len(batch) * lengths[batch].max() for batch in batches) == most_tokens


def test_outputs_come_in_the_rows_order_and_no_batch_of_them_is_kept():
    values = np.arange(12_000, dtype=np.float32).reshape(-1, 2)
    inputs, rows = Features(values, torch.device("cpu")), np.arange(6000)[::-1].copy()
    inputs.lengths = np.random.default_rng(0).integers(1, 9, len(values))
    given, alive = [], []

    def watching(outputs, batches):
        for batch in batches:
            alive.append(sum(part() is not None for part in given))
            parts = outputs(batch)
            given.append(weakref.ref(parts[0]))
            yield parts

    doubled, sums = in_batches(lambda x: (2 * x, x.sum(1)), nn.Identity(), inputs, rows, watching)
    np.testing.assert_array_equal(doubled, 2 * values[rows])
    np.testing.assert_array_equal(sums, values[rows].sum(1))
    assert len(alive) > 4
    assert max(alive) <= 2
