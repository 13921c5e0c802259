"""The audit's verdicts on planted leaks and on clean data: `python benchmarks/verdicts.py`."""

import argparse
from collections import Counter
from typing import Any

import numpy as np
from harness import parse_parts, record
from planted import CLEAN, LEAKS, Plant

import unleak
from unleak.errors import InputError
from unleak.store.audit_records import Audit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    cases = {case.__name__: case for case in (*LEAKS, *CLEAN)}
    arguments = parse_parts(parser, cases)
    for name in arguments.parts or cases:
        audits = [_audit(cases[name], seed) for seed in range(arguments.seeds)]
        figures: dict[str, Any] = {**Counter(a.verdict if a else "refused" for a in audits)}
        if done := [audit for audit in audits if audit]:
            figures["probe"] = Counter(audit.probe for audit in done).most_common(1)[0][0]
        for figure in ("leakage", "leakage_pooled", "certified"):
            if scores := [score for audit in done if (score := getattr(audit, figure))]:
                figures[figure] = float(np.mean(scores))
        record({f"verdicts {name}": figures})


def _audit(case: Plant, seed: int) -> Audit | None:
    """None if it asks who is who."""
    try:
        return unleak.audit(**case(np.random.default_rng(seed)), seed=seed, device="cpu", n_jobs=-1)
    except InputError as error:
        if "--group" not in str(error):
            raise
        return None


if __name__ == "__main__":
    main()
