"""What `unleak run` does before any job."""

import gzip
import json
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from unleak.api.defaults.text_encoder import ENGLISH, MULTILINGUAL
from unleak.data import pretrained
from unleak.reading import limits
from unleak.study.loading import load_config, load_study

STUDY = Path("results/reviews/study.yaml")
ROLES = ["--label", "label", "--attribute", "attribute"]


def saved():
    return yaml.safe_load(STUDY.read_text())


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        (lambda t: t, ["--group", "gruop"], 'Did you mean "group"?'),
        (lambda t: t.assign(label="cat"), [], 'one class only, "cat"'),
        (lambda t: t.assign(label=range(600)), [], "like an id"),
        (lambda t: t.assign(attribute=[*range(599), "old"]), [], "which is no number"),
        (lambda t: t[:40], [], "Too few rows"),
        (lambda t: t.assign(group=t["attribute"]), ["--group", "group"], "groups"),
        (lambda t: t, ["--group", "label"], "two roles"),
        (lambda t: t, ["--split", "group"], "split"),
        (lambda t: t, ["--features", "group"], "exactly one of"),
        (lambda t: t, ["--encoder", "brt"], 'Did you mean "bert"?'),
        (lambda t: t, ["--encoder", "./nowhere"], "no config.json"),
        (lambda t: t, ["--encoder", "mlp"], "mlp"),
        (lambda t: t, ["--encoder", "gru", "--regularizer", "wmd"], 'Did you mean "wmmd"?'),
        (lambda t: t, ["--name", "../up"], "cannot name a folder"),
        (lambda t: t, ["--name", "a<b>c"], "cannot name a folder"),
        (lambda t: t, ["--study", "demo"], "either a table or --study"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(on_table, table, change, words, message):
    status, output = on_table("run", change(table), *words)
    assert (status, message in output) == (2, True), output
    assert not Path("results").exists()


def test_a_model_that_the_hub_lacks_is_refused(on_table, table, tiny_bert):
    status, output = on_table("run", table, "--encoder", f"{tiny_bert}-typo")
    assert (status, f"{tiny_bert}-typo" in output) == (2, True)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MOST_BYTES", 5000, "unpacked, which is the limit"),
        ("MOST_COLUMNS", 3, "4 columns, and the limit is 3"),
        ("LONGEST_FIELD", 20, "a field of over 20 characters"),
    ],
)
@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_a_packed_file_past_a_limit_is_refused(
    unleak, table, tmp_path, monkeypatch, kind, limit, value, message
):
    table["text"] = "the same words, again and again"
    content = {
        "csv": table.to_csv(index=False).encode(),
        "jsonl": table.to_json(orient="records", lines=True).encode(),
        "parquet": table.to_parquet(),
    }
    (tmp_path / "table.gz").write_bytes(gzip.compress(content[kind]))
    monkeypatch.setattr(limits, limit, value)
    status, output = unleak("inspect", tmp_path / "table.gz", "--text", "text", *ROLES)
    assert (status, message in output) == (2, True), output


def test_a_missing_file_suggests_the_nearest(on_table, unleak, table):
    on_table("inspect", table)
    assert unleak("run", "review.csv", "--text", "text", *ROLES) == (
        2,
        'There is no file review.csv. Did you mean "reviews.csv"?\n',
    )


@pytest.mark.slow
@pytest.mark.usefixtures("tiny_bert")
@pytest.mark.parametrize(
    ("text", "model", "said"),
    [
        ("The parcel came late, and the lid was cracked", ENGLISH, "none, balanced-2"),
        ("Отлично!", MULTILINGUAL, "cannot read 100% of the texts"),
        ("Das Paket kam verspätet und beschädigt", MULTILINGUAL, "MiniLM-L12-v2 is used"),
        ("What a day 😀", MULTILINGUAL, "cannot read 100% of the texts"),
        ("A sign that no model has: 𐀀", None, "A small GRU is trained"),
    ],
)
def test_the_default_encoder_can_read_the_texts(on_table, table, text, model, said):
    output = on_table("run", table.assign(text=[f"{text} {n}" for n in table.index]), "--dry-run")[
        1
    ]
    assert said in output
    assert saved()["encoders"][0].get("model") == model


def test_without_the_hub_texts_get_a_gru(on_table, table, monkeypatch):
    monkeypatch.setattr(pretrained, "model_info", Mock(side_effect=OSError("no network")))
    monkeypatch.setattr(pretrained, "try_to_load_from_cache", Mock(return_value=None))
    assert "could not be fetched" in on_table("run", table, "--dry-run")[1]
    assert saved()["encoders"][0]["kind"] == "gru"


@pytest.mark.parametrize(("rare", "is_set"), [(290, None), (180, True), (30, True)])
def test_rare_labels_are_favoured_where_the_label_is_lopsided(on_table, table, rare, is_set):
    on_table("run", table.assign(label=table.index < rare), "--encoder", "gru", "--dry-run")
    assert saved()["training"].get("favour_rare_labels") == is_set


def test_a_folder_of_someones_files_gets_no_study(on_table, table):
    (theirs := STUDY.with_name("report.html")).parent.mkdir(parents=True)
    theirs.write_text("mine")
    status, output = on_table("run", table, "--encoder", "gru")
    assert (status, "results/reviews holds files that unleak did not make" in output) == (2, True)
    assert list(Path("results").rglob("*.*")) == [theirs]


def test_a_study_does_not_read_a_table_that_it_would_replace(on_table, unleak, table):
    on_table("run", table, "--encoder", "gru", "--dry-run")
    (inside := STUDY.with_name("tables")).mkdir()
    table.to_csv(inside / "models.csv")
    status, output = unleak("run", inside / "models.csv", "--text=text", *ROLES, "--name=reviews")
    assert (status, "which it reads" in output) == (2, True)


def test_the_same_command_keeps_edits_and_another_sets_them_aside(on_table, table):
    words = ["--encoder", "gru", "--regularizer", "guided", "--dry-run"]
    assert on_table("run", table, *words)[0] == 0
    STUDY.write_text(edited := STUDY.read_text().replace("[4]", "[7]"))
    assert "guided (λ 7)" in on_table("run", table, *words)[1]
    assert "guided (λ 4)" in on_table("run", table[1:], *words)[1]
    assert [path.read_text() for path in STUDY.parent.glob("study-*.yaml")] == [edited]


def test_certify_keeps_the_rungs_with_codes_and_a_weight_alone_means_wmmd(on_table, table):
    words = ["--encoder", "gru", "--dry-run"]
    on_table("run", table, *words, "--certify", "--unlinked", "--group", "group")
    assert [method.get("codes") for method in saved()["regularizers"]] == [None, 2]
    assert (saved()["certify"], saved()["probes"]) == (True, {"linked": False})
    assert "none, none-16, wmmd (λ 3)" in on_table("run", table, *words, "--weight", 3)[1]


def test_help_and_inspect_import_neither_torch_nor_snakemake(on_table, table):
    on_table("inspect", table)
    for words in (["--help"], ["inspect", "reviews.csv", "--text", "text", *ROLES]):
        command = [sys.executable, "-X", "importtime", "-m", "unleak.cli.main", *words]
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        modules = {line.split()[-1] for line in imports.splitlines()}
        assert modules & {"typer", "torch", "snakemake"} == {"typer"}


def test_config_reaches_a_tables_study_and_never_loses_to_an_option(on_table, table):
    Path("config.yaml").write_text("study: demo\nweights: [7]\n")
    words = ["--encoder", "gru", "--regularizer", "guided", "--dry-run", "--config"]
    output = on_table("run", table, *words, "seeds=[0,1,2]")[1]
    assert "audits 9 models" in output
    assert "guided (λ 4)" in output
    for clash in (["seeds=[1]", "--seed", "2"], ["tasks=[adult]"], ["results=a", "--out", "b"]):
        status, output = on_table("run", table, *words, *clash)
        assert (status, "so does another option" in output) == (2, True)


def test_a_file_of_code_is_sought_where_the_command_is_typed(unleak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("class Mine: ...")
    monkeypatch.setattr("subprocess.Popen", Mock(side_effect=SystemExit("started")))
    assert unleak("run", "--study", "demo", "--regularizer", "mine.py:Mine")[0] == "started"
    monkeypatch.chdir("results")
    config = load_config(json.loads(Path("demo/.config.json").read_text()))
    assert load_study(config).regularizers[0].code.path == str(tmp_path / "mine.py")


def test_run_with_no_table_takes_the_study_that_config_yaml_names(unleak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text("port: 80\n")
    assert "either a table or --study" in unleak("run", "--dry-run")[1]
    Path("config.yaml").write_text("study: demo\nregularizers: [none, w]\n")
    assert 'Study "demo" trains and audits 2 models.' in unleak("run", "--dry-run")[1]
    assert "--label goes with a table" in unleak("run", "--label", "stars")[1]
