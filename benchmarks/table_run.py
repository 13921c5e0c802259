"""`unleak run` beside that of the last release: `python benchmarks/table_run.py TABLE OPTION ...`.

Each side is timed from the moment that its texts are encoded, or from its start if it has none.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import LAST_RELEASE, environment_of, ratio, record, released

from unleak.store.paths import RECORD


def seconds_after_encoding(words: list[str], environment: dict[str, str] | None) -> np.ndarray:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "unleak.cli.main", "run", *words, "--out", out]
        started = time.time()
        subprocess.run(command, env=environment, check=True)
        encoded = (path.stat().st_mtime for path in Path(out).glob(f"store/encoded/*/{RECORD}"))
        return np.array([time.time() - max(encoded, default=started)])


def main() -> None:
    words = sys.argv[1:]
    today = seconds_after_encoding(words, None)
    with released(LAST_RELEASE) as release:
        # That release took a group's rows to be unlinked, and had no such option.
        known = [word for word in words if word != "--unlinked"]
        before = seconds_after_encoding(known, environment_of(release))
    record({f"run_{Path(words[0]).stem}": ratio(before, today)})


if __name__ == "__main__":
    main()
