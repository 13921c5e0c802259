"""What each probe reads from each candidate, beside the scale of its embedding."""

import pandas as pd

from unleak.reporting.tables.formats import MISSING, printable_candidates
from unleak.selection.columns import CANDIDATE
from unleak.selection.results import Result

_TITLES = {
    "accuracy": "accuracy",
    "leakage_brief": "brief probe",
    "leakage_paper": "paper's probe",
    "leakage": "strongest probe",
    "leakage_training": "among training rows",
    "leakage_unseen": "among unseen rows",
}
_NOTE = (
    "The brief probe is the paper's, on a short budget. Both read raw embeddings, and give up "
    "where the attribute lies in small directions, as it does at a small scale. Only a fall in the "
    "strongest probe shows that anything is hidden. The scores among training and unseen rows are "
    "of one whitened probe: where the first is far lower, the encoder has learned its rows by rote."
)


def diagnosis_table(results: list[Result]) -> pd.DataFrame:
    """Give the means over seeds. With several attributes, they are of the intersection."""
    scores = [*_TITLES, "scale"]
    rows = [
        dict(result.probed.selected or {})
        | dict(result.probed.diagnosis or {})
        | result.key
        | {"sound": result.model.outcome.status == "ok", "width": result.model.width}
        | {"accuracy": result.model.outcome.accuracy}
        for result in results
    ]
    models = pd.DataFrame(rows, columns=[*CANDIDATE, "width", "sound", *scores])
    groups = models.astype(dict.fromkeys(scores, float)).groupby(CANDIDATE, sort=False)
    table = groups[["width", *scores]].mean().join(groups[scores].std().add_suffix("_sd"))
    return table.assign(seeds=groups.size(), sound=groups["sound"].all()).reset_index()


def printable_diagnosis(table: pd.DataFrame) -> pd.DataFrame:
    texts = printable_candidates(table, _TITLES)
    texts["scale"] = [MISSING if pd.isna(scale) else f"{scale:#.2g}" for scale in table["scale"]]
    texts.attrs["notes"] = [_NOTE]
    return texts
