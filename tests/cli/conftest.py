import sys

import pytest

from unleak.cli.main import main


@pytest.fixture
def unleak(monkeypatch, capsys):
    """Run the command in this process. Gives its exit status and all that it printed."""

    def call(*words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["unleak", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    return call
