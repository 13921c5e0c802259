"""The audit's verdicts on planted leaks and on clean data: `python benchmarks/verdicts.py`."""

import argparse
from collections import Counter

import numpy as np
from harness import parse_parts, record
from planted import CLEAN, LEAKS

import unleak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    cases = {case.__name__: case for case in (*LEAKS, *CLEAN)}
    arguments = parse_parts(parser, cases)
    for name in arguments.parts or cases:
        audits = [
            unleak.audit(**cases[name](np.random.default_rng(seed)), seed=seed, device="cpu")
            for seed in range(arguments.seeds)
        ]
        scores = {
            "leakage": float(np.mean([audit.leakage for audit in audits])),
            "probe": Counter(audit.probe for audit in audits).most_common(1)[0][0],
        }
        record({f"verdicts {name}": {**Counter(audit.verdict for audit in audits), **scores}})


if __name__ == "__main__":
    main()
