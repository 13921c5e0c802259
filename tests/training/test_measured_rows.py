"""A measure with `rows` sees training rows of its own."""

import numpy as np
import pytest
from pydantic import ValidationError

import unleak
from unleak.errors import InputError
from unleak.regularizers.gaussian import Wasserstein
from unleak.training import job


def loop_of(workshop, method):
    spec = workshop.plan(method, {"batch_size": 16}).entries[0].probe.model
    workshop.make(spec.tokens)
    return job.build_loop(spec, workshop.context)


def test_it_trains_and_is_evaluated_on_so_many_rows(workshop, monkeypatch):
    seen, between = set(), Wasserstein.between
    monkeypatch.setattr(
        Wasserstein, "between", lambda self, p, q: seen.add(len(p) + len(q)) or between(self, p, q)
    )
    grid = workshop.plan({"name": "w", "rows": 48}, {"steps": 10, "batch_size": 16})
    workshop.make(grid.entries[0].probe.model)
    assert seen == {48}


def test_its_rows_are_training_rows_and_leave_the_tasks_batches_alone(workshop):
    plain, apart = loop_of(workshop, "w"), loop_of(workshop, {"name": "w", "rows": 48})
    for loop in (plain, apart):
        loop.take_step()
    np.testing.assert_array_equal(next(plain.batches).rows, next(apart.batches).rows)
    assert set(next(apart.objective.batches).rows) <= set(apart.batches.corpus.split("train"))


def test_its_gradient_reaches_the_encoder(workshop):
    loop = loop_of(workshop, {"name": "w", "rows": 48})
    loop.objective.terms(next(loop.batches), 1)["penalty"].backward()
    assert loop.objective.model.encoder.word_pieces.weight.grad.any()


def test_rows_that_could_do_nothing_are_refused(workshop):
    with pytest.raises(InputError, match="rows is 10, but two attribute values need 16"):
        workshop.plan({"name": "w", "rows": 10})
    with pytest.raises(ValidationError, match="Remove rows"):
        workshop.plan({"name": "guided", "rows": 64})
    with pytest.raises(InputError, match="in a study only"):
        unleak.regularizer("w", rows=64)
