"""Tasks, encoders and regularisers that a study names as `file.py:Name`."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml

import unleak
from unleak.encoders.base import EncoderInputs
from unleak.errors import InputError
from unleak.pipeline.jobs import run_store_job
from unleak.settings.registry import ENCODERS
from unleak.store.model_records import ModelRecord
from unleak.study.grid import expand
from unleak.study.jobs import StoreOrder
from unleak.study.loading import BUILT_IN, load_config, load_study
from unleak.study.supplied import require_supplied_data

MANUAL = (Path(__file__).parents[2] / "docs/guides/extending.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"(?s)```\w+\n# (\S+)\n(.*?)```", MANUAL))
TASK = yaml.safe_load(EXAMPLES["study.yaml"])["tasks"][0]


@pytest.fixture
def folder(bench, invented_rows):
    for name, text in EXAMPLES.items():
        bench.write(name, text)
    shutil.copy(BUILT_IN / "hausdorff.py", bench.root)
    table = invented_rows().table
    table = table.rename(columns={"text": "review", "attribute": "gender", "group": "author"})
    table["stars"] = table.pop("label").map({"cat": 3, "dog": 4})
    table.to_csv(bench.root / "reviews.csv", index=False)
    return bench.root


def models(folder):
    grid = expand(load_study(load_config({"study": str(folder / "study.yaml")})))
    return {entry.regularizer: entry.probe.model for entry in grid.entries}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def run_frozen(model, results):
    for spec in reversed(list(model.lineage())):
        order = StoreOrder(spec=spec.model_dump(mode="json"), device="cpu", mirror=None)
        order.write(results / spec.folder / "spec.json")
        run_store_job(spec.rule, results / spec.folder / "done")
    return ModelRecord.read(results / model.folder / "record.json")


def test_the_manuals_study_trains_with_the_code_that_was_planned(folder):
    model = models(folder)["Hausdorff"]
    assert model.slug == "reviews_bagofwords_hausdorff-1_seed0"
    for file in folder.glob("*.py"):
        file.write_text("raise SystemExit('edited while the job was queued')")
    assert run_frozen(model, folder / "results").outcome.accuracy > 0.9
    embeddings = pd.read_parquet(folder / "results" / model.folder / "embeddings.parquet")
    assert len(embeddings["embedding"][0]) == 16


@pytest.mark.parametrize(
    ("file", "old", "new", "moved"),
    [
        ("hausdorff.py", "0.05", "0.5", {"train Hausdorff"}),
        ("bag.py", "64", "32", {"train Hausdorff", "train none"}),
        ("study.yaml", "width: 16", "width: 8", {"train Hausdorff", "train none"}),
        ("reviews.py", ">=", ">", {"train Hausdorff", "train none", "prepare"}),
        ("reviews.csv", "cat", "cow", {"train Hausdorff", "train none", "prepare", "download"}),
    ],
)
def test_an_edit_moves_only_the_jobs_that_use_the_file(folder, file, old, new, moved):
    def ids():
        planned = models(folder)
        data = planned["none"].tokens.data
        trained = {f"train {name}": model.id for name, model in planned.items()}
        return trained | {"prepare": data.id, "download": data.downloads[0].id}

    before = ids()
    edit(folder / file, old, new)
    assert {job for job, name in ids().items() if name != before[job]} == moved


def test_moving_the_files_moves_no_job(folder, tmp_path_factory):
    elsewhere = shutil.copytree(folder, tmp_path_factory.mktemp("other"), dirs_exist_ok=True)
    (elsewhere / "bag.py").rename(elsewhere / "renamed.py")
    edit(elsewhere / "study.yaml", "bag.py", "renamed.py")
    assert models(elsewhere)["Hausdorff"].id == models(folder)["Hausdorff"].id


def test_planning_runs_no_code_and_needs_no_data(folder):
    edit(folder / "bag.py", "from torch import nn", "raise SystemExit")
    (folder / "reviews.csv").unlink()
    with pytest.raises(InputError, match=r"reviews\.csv is missing.*leave out reviews"):
        require_supplied_data(models(folder)["none"].lineage(), None)


def test_a_learned_penalty_gets_its_inner_loop(folder, bench):
    bench.write("own.py", "from unleak.regularizers.mine import Mine\nclass Own(Mine): pass")
    own = {"name": "own.py:Own", "inner_steps": 1}
    model = bench.plan(TASK, regularizers=own, training={"steps": 5, "warmup_steps": 1})
    assert run_frozen(model, folder / "results").inner_split == "aux"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("absent.py:Name", "absent.py cannot be read"),
        ("hausdorff.py", "as in mine.py:Name"),
        ("hausdorff.py:Hausdorf", 'Did you mean "Hausdorff"'),
        ("broken.py:Name", r"not valid Python.*line 2"),
        ({"name": "hausdorff.py:Hausdorff", "epsilon": 1}, 'unknown setting "epsilon".*options'),
    ],
)
def test_planning_refuses_what_it_can_see(folder, bench, entry, message):
    bench.write("broken.py", "\nclass Name(:")
    with pytest.raises(InputError, match=rf"study\.yaml: regularizers\[0\].*{message}"):
        bench.plan("sotu", regularizers=[entry])


def test_options_are_read_as_their_annotated_type(folder):
    name = f"{folder}/hausdorff.py:Hausdorff"
    assert unleak.regularizer(name, options={"epsilon": "1e-5"}).epsilon == 1e-5


@pytest.mark.parametrize(
    ("old", "new", "settings", "message"),
    [
        ("", "", {"options": {"epsilom": 1}}, 'Did you mean "epsilon"'),
        ("", "", {"options": {"epsilon": 0}}, "options.epsilon: should be greater than 0"),
        ("", "", {"inner_steps": 9}, "inner_steps would do nothing"),
        (" = 0.05", "", {}, "missing a required argument: 'epsilon'"),
        ("(SimilarityMeasure)", "", {}, "subclass of unleak.regularizers.base.Penalty"),
        ("import math", "import bag", {}, "A file beside this one cannot be imported"),
    ],
)
def test_a_class_that_cannot_be_built_names_the_cause(folder, old, new, settings, message):
    edit(folder / "hausdorff.py", old, new)
    with pytest.raises(InputError, match=message):
        unleak.regularizer(f"{folder}/hausdorff.py:Hausdorff", **settings)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("self.width = width", "pass", "should set self.width"),
        ("self.width = width", "self.width = 3", r"the shape \(2, 64\)"),
        (" * mask)", ")", "Leave the padding out"),
    ],
)
def test_an_unfit_encoder_is_refused(folder, old, new, message):
    edit(folder / "bag.py", old, new)
    settings = ENCODERS.parse(f"{folder}/bag.py:BagOfWords")
    torch.manual_seed(0)
    with pytest.raises(InputError, match=message):
        ENCODERS.load(settings.kind)(settings, EncoderInputs(50))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ('"groups": table["author"]', 'Did you mean "group"'),
        ('"split": "dev"', 'unknown split "dev"'),
        ('"split": "train"', "the test split has 0 of the"),
        ('"group": "one", "split": ["train", "test"] * 600', '"one" has rows in more than one'),
        ('"group": None', "no rows.*no group"),
    ],
)
def test_an_unfit_table_is_refused(folder, bench, new, message):
    edit(folder / "reviews.py", '"group": table["author"]', new)
    with pytest.raises(InputError, match=message):
        bench.prepare(TASK)
