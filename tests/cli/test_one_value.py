import pytest
import typer

from unleak.cli.main import app

OPTIONS = [
    (name, option.opts[0])
    for name, command in typer.main.get_command(app).commands.items()
    for option in command.params
    if option.opts[0].startswith("--") and not (option.multiple or option.is_flag)
]


def test_every_option_that_takes_one_value_refuses_a_second(unleak):
    assert ("audit", "--group") in OPTIONS
    for command, option in OPTIONS:
        status, output = unleak(command, option, "1", f"{option}=2")
        assert (status, output.startswith(f"{option} takes one value")) == (2, True), command


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("audit v.npy --linked --unlinked", "--linked or --unlinked takes one value"),
        ("audit v.npy --attribute age --edges age=30 --edges 50", 'given twice for "age"'),
        ("status --config seeds=0 --config seeds=1", "sets seeds twice"),
    ],
)
def test_so_does_one_that_is_given_in_two_ways(unleak, words, message):
    status, output = unleak(*words.split())
    assert (status, message in output) == (2, True)
