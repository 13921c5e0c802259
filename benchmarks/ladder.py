"""How often a ladder clears a clean model, and one that leaks: `python benchmarks/ladder.py`.

`power` gives the full audit to a clean model on 25,000 rows of 2,000 people, split as a ladder's.
`errors` has three rungs that each leak just at the limit, read by the best probe for them.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd
from harness import parse_parts, record

from unleak.auditing.attributes import probe_setup
from unleak.auditing.audit import full_audit
from unleak.auditing.checks import Question
from unleak.auditing.verdict import judged
from unleak.data.splits import share_out
from unleak.probes.in_turn import guesses_in_turn
from unleak.probes.panel import largest_trial
from unleak.probes.rows import AuditRows
from unleak.settings.tasks import LADDER_SHARES, SplitSettings

_ROWS, _PEOPLE, _TOLERANCE, _RUNGS = 25_000, 2000, 0.05, 3
_SETUP = probe_setup(_TOLERANCE, 0, "cpu", n_jobs=-1)


def _people(rng: np.random.Generator, seed: int) -> pd.DataFrame:
    group = rng.integers(_PEOPLE, size=_ROWS)
    attribute, label = rng.integers(2, size=_PEOPLE)[group], rng.integers(2, size=_ROWS)
    table = pd.DataFrame({"group": group, "attribute": attribute, "label": label})
    shares = SplitSettings.model_validate(LADDER_SHARES).shares
    return table.assign(split=share_out(table, shares, seed))


def power(trials: int) -> dict[str, float]:
    """The code has the prediction and one of four topics, of which each person has a favourite."""
    verdicts = Counter[str]()
    for seed in range(trials):
        table = _people(rng := np.random.default_rng(seed), seed)
        predicted = table["label"].to_numpy() ^ (rng.random(_ROWS) < 0.25)
        favourite = rng.integers(4, size=_PEOPLE)[table["group"]]
        topic = np.where(rng.random(_ROWS) < 0.3, favourite, rng.integers(4, size=_ROWS))
        vectors = rng.standard_normal((8, 4), np.float32)[4 * predicted + topic]
        verdicts[full_audit(AuditRows.of(vectors, table, None), _SETUP).verdict] += 1
    return dict(verdicts)


def errors(trials: int) -> dict[str, float]:
    """The rungs err independently, which is the worst case for trying several."""
    cleared = np.zeros((trials, _RUNGS), bool)
    for seed in range(trials):
        table = _people(rng := np.random.default_rng(seed), seed).drop(columns="label")
        for rung in range(_RUNGS):
            code = table["attribute"].to_numpy() ^ (rng.random(_ROWS) < 0.5 - _TOLERANCE)
            trial = largest_trial(rows := AuditRows.of(code[:, None].astype("f4"), table, None))
            question = Question(rows, "overall", "", _TOLERANCE, None, guesses_in_turn(trial))
            [check] = judged([question.check([trial.attempt("lookup", _SETUP)])])
            cleared[seed, rung] = check.verdict == "no leak found"
    climbed = np.logical_and.accumulate(cleared, axis=1)
    return {
        "one model": float(cleared.mean()),
        "a ladder, from the poorest up": float(climbed.any(axis=1).mean()),
        "a ladder, by any rung that passes": float(cleared.any(axis=1).mean()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int)
    parts = {"power": (power, 60), "errors": (errors, 1000)}
    arguments = parse_parts(parser, parts)
    for name in arguments.parts or parts:
        simulate, trials = parts[name]
        record({f"ladder {name}": simulate(arguments.trials or trials)})


if __name__ == "__main__":
    main()
