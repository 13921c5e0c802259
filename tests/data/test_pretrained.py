import pytest
from huggingface_hub import ModelInfo
from huggingface_hub.errors import RepositoryNotFoundError

from unleak.errors import InputError


class NotFoundError(RepositoryNotFoundError):
    def __init__(self):
        pass


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (NotFoundError(), 'no model "some/model"'),
        (ConnectionError("no route"), r"\(no route\). Run this once with a network"),
        (ModelInfo(id="some/model", siblings=[{"rfilename": "pytorch_model.bin"}]), "pickled"),
    ],
)
def test_a_model_that_cannot_be_had_names_the_cause(workshop, monkeypatch, answer, message):
    def hub(*_, **__):
        if isinstance(answer, Exception):
            raise answer
        return answer

    monkeypatch.setattr("unleak.data.pretrained.model_info", hub)
    spec = workshop.plan(encoders="some/model").entries[0].probe.model.pretrained
    with pytest.raises(InputError, match=message):
        workshop.make(spec)
