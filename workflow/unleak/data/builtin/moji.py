"""Moji: DIAL's sentiment task, as LabHC publishes it. The labels are derived by rule."""

from collections.abc import Mapping
from pathlib import Path

from unleak.data.builtin import tweets
from unleak.data.builtin.official import read_splits
from unleak.data.dataset import Rows
from unleak.settings.tasks import MojiSettings


class Moji:
    def read(self, files: Mapping[str, Path], settings: MojiSettings) -> Rows:
        rows = read_splits(files, "text", ("label", ("sad", "happy")), ("sa", ("AA", "White")))
        # The original recipe leaves in some of the emoticons that define the label.
        texts = rows.table["text"].map(lambda tweet: tweets.clean(tweet, tweets.PLACEHOLDER))
        rows = Rows(rows.table.assign(text=texts), rows.dropped)
        return rows.keep(texts.map(tweets.is_long_enough), tweets.TOO_SHORT)
