import numpy as np
import pytest
from tokenizers import Tokenizer

from unleak.data.wordpiece import learn_wordpiece
from unleak.store.data_records import TokensRecord
from unleak.store.parquet import read_frame, write_frame


def test_the_vocabulary_is_the_same_every_time():
    # Random words tie at nearly every merge.
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("abcdefghÉ  ,"), 40)) for _ in range(200)]
    first, *others = (learn_wordpiece(texts, 300).get_vocab() for _ in range(5))
    assert len(first) == 300
    assert all(other == first for other in others)


def test_the_vocabulary_comes_from_training_rows_alone(workshop):
    spec = workshop.plan().entries[0].probe.model.tokens
    workshop.make(spec.data)
    path = workshop.context.folder(spec.data) / "rows.parquet"
    rows = read_frame(path)
    rows.loc[rows["split"] != "train", "text"] += " zebra"
    write_frame(path, rows)
    workshop.make(spec)
    vocabulary = Tokenizer.from_file(
        str(workshop.context.folder(spec) / "tokenizer.json")
    ).get_vocab()
    assert "north" in vocabulary
    assert "zebra" not in vocabulary


def test_long_texts_are_cut_and_counted(workshop):
    spec = workshop.plan(encoders={"name": "gru", "max_length": 9}).entries[0].probe.model.tokens
    workshop.make(spec)
    words = read_frame(workshop.context.folder(spec.data) / "rows.parquet")["text"].str.split()
    assert read_frame(workshop.context.folder(spec) / "tokens.parquet")["ids"].map(len).max() == 9
    record = TokensRecord.read(workshop.context.folder(spec) / "record.json")
    assert 0 < record.truncated_rows == (words.str.len() + 2 > 9).sum()


@pytest.mark.parametrize("words", [("फल", "फूल"), ("ขาว", "ข้าว"), ("かき", "がき"), ("பல", "பல்")])
def test_words_keep_the_marks_that_spell_them(words):
    tokenizer = learn_wordpiece(words, 100)
    assert tokenizer.encode(words[0]).ids != tokenizer.encode(words[1]).ids


def test_accents_are_still_folded():
    tokenizer = learn_wordpiece(["café", "cafe ❤️"], 100)
    assert tokenizer.encode("Café").ids == tokenizer.encode("cafe").ids
