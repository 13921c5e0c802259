"""Every kind of method on tables and on images."""

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from unleak import load
from unleak.data.dataset import Rows
from unleak.data.prepare import store_rows
from unleak.encoders.base import EncoderInputs
from unleak.encoders.resnet import ResNet, shift_and_mirror
from unleak.settings.registry import ENCODERS
from unleak.store.embeddings import Embeddings
from unleak.store.model_records import ModelRecord

TINY_RESNET = {"name": "resnet", "widths": [4, 8]}


def invent(content, count=600):
    rng = np.random.default_rng(0)
    label, attribute = rng.integers(2, size=(2, count))
    table = pd.DataFrame({"label": label, "attribute": attribute}).astype(str)
    if content == "table":
        features = {"feature:size": label + rng.random(count), "feature:town": table["attribute"]}
        return Rows(table.assign(**features))
    pixels = rng.integers(100, size=(count, 3, 1024))
    pixels[:, :2] += 100 * np.stack([label, attribute], axis=1)[..., None]
    return Rows(table.assign(image=[image.astype(np.uint8).tobytes() for image in pixels]))


def plan(workshop, task, encoder, method, **study):
    training = {"steps": 40, "batch_size": 32, "evaluations": 1}
    grid = workshop.plan(method, training, tasks=task, encoders=encoder, weights=0.01, **study)
    data, context = grid.entries[0].probe.model.tokens.data, workshop.context
    store_rows(invent(data.task.content), data, context).write(context.folder(data) / "record.json")
    return grid


def train(workshop, task, encoder, method):
    spec, context = plan(workshop, task, encoder, method).entries[0].probe.model, workshop.context
    workshop.make(spec)
    return context.folder(spec), ModelRecord.read(context.folder(spec) / "record.json")


@pytest.mark.parametrize("method", ["orthogonal", "mmd", "adv"])
@pytest.mark.parametrize(
    ("task", "encoder"), [("german", "mlp"), ("cifar10", TINY_RESNET)], ids=str
)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_method_learns(workshop_in, tmp_path, device, task, encoder, method):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    assert train(workshop_in(tmp_path, device), task, encoder, method)[1].outcome.accuracy > 0.9


def test_batch_normalisation_learns_nothing_from_aux_rows(workshop):
    folder, record = train(workshop, "cifar10", TINY_RESNET, "adv")
    weights = load_file(folder / "weights.safetensors")
    seen = {int(value) for name, value in weights.items() if name.endswith("num_batches_tracked")}
    assert seen == {record.outcome.step}


def test_an_exported_image_model_gives_the_audited_embeddings(workshop, unleak, tmp_path):
    grid = plan(workshop, "cifar10", TINY_RESNET, "orthogonal", probes={"max_steps": 5})
    study = workshop.tabulate(grid)
    status, output = unleak("export", study.folder, tmp_path / "model", "--allow-over-budget")
    assert status == 0, output
    stored = workshop.context.folder(grid.entries[0].probe.model)
    audited = Embeddings.read(stored / "embeddings.parquet")
    pixels = np.frombuffer(b"".join(invent("images").table["image"]), np.uint8)
    images = pixels.reshape(-1, 3, 32, 32)[audited.rows["row"]]
    embedded = load(tmp_path / "model").embed(images)
    np.testing.assert_allclose(embedded, audited.vectors, atol=1e-5, rtol=0)


def test_the_default_resnet_is_resnet_18_and_draws_nothing_at_random_in_use():
    encoder = ResNet(ENCODERS.parse("resnet"), EncoderInputs(0, shape=(3, 32, 32))).eval()
    assert sum(p.numel() for p in encoder.parameters()) == 11_176_512
    images = torch.randn(3, 3, 32, 32)
    torch.testing.assert_close(encoder(images)[:1], encoder(images[:1]), atol=1e-4, rtol=1e-4)


def test_augmentation_shifts_each_image_by_up_to_four_pixels_and_mirrors_some():
    torch.manual_seed(0)
    images = torch.zeros(500, 2, 16, 24)
    images[:, 1, 8, 5] = 1
    _, channels, rows, columns = shift_and_mirror(images).nonzero().T.tolist()
    assert channels == [1] * 500
    assert set(rows) == set(range(4, 13))
    assert set(columns) == {*range(1, 10), *range(14, 23)}
