"""The tables of each method's best λ and of the recommended model, as text."""

import pandas as pd

from unleak.reporting.tables.formats import printable_scores


def printable_weights(best: pd.DataFrame) -> pd.DataFrame:
    texts = printable_scores(best)
    return texts.assign(note=best["note"]) if best["note"].any() else texts


def printable_recommendation(table: pd.DataFrame) -> pd.DataFrame:
    return printable_scores(table).assign(choice=table["choice"])
