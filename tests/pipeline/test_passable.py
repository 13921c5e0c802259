import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from snakemake_interface_executor_plugins.utils import format_cli_arg

from unleak.api.defaults.study_file import study_name
from unleak.errors import InputError
from unleak.pipeline.slurm import require_passable

PLAIN = {"python": "/env/bin/python", "folder": Path("/work"), "study": "a", "words": []}


def shell(command):
    return subprocess.run(["sh", "-c", command], capture_output=True, text=True).stdout


@settings(max_examples=200)
@given(word=st.text("'\"$`\\ {}(),é\nZ", max_size=5).map("Z{}Z".format), as_script=st.booleans())
def test_a_word_is_refused_or_reaches_the_job_whole(word, as_script):
    try:
        require_passable(**PLAIN | {"words": [word]}, as_script=as_script)
    except InputError:
        return
    command = format_cli_arg("printf %s", word)
    if not as_script:
        command = shell('printf %s "{}"'.format(command.replace('"', '\\"')))
    assert shell(command) == word


@pytest.mark.parametrize("word", ['my "{results}" $HOME', "Bob's results", "slurm={qos: 'long'}"])
def test_usual_oddities_pass(word):
    require_passable(**PLAIN | {"folder": Path(word), "words": [word]}, as_script=True)


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"python": "/my env/bin/python"}, "Python environment in another folder"),
        ({"study": "a,b"}, "another name"),
        ({"folder": Path("/100%done")}, "Work in another folder"),
        ({"words": ["Bob's $HOME"]}, "Rename it"),
        ({"words": ["$HOME"]}, "slurm-pass-command-as-script"),
    ],
)
def test_a_refusal_says_what_to_do(given, advice):
    with pytest.raises(InputError, match=advice):
        require_passable(**PLAIN | given, as_script=False)


def test_the_name_taken_from_a_table_passes():
    name = study_name(Path('Bob\'s "50%", `a` $(b) {c}.csv'), None)
    assert name == "Bob_s _50___ _a_ _(b) _c_"
    require_passable(**PLAIN | {"study": name}, as_script=False)
