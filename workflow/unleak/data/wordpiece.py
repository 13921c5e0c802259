"""A WordPiece vocabulary that is the same every time it is learned."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
_DISPENSABLE = ("COMBINING", "VARIATION", "ARABIC", "HEBREW")
"""Accents, an emoji's style, and vowels that most writers leave out."""


def needs_marks(texts: Sequence[str]) -> bool:
    """Whether marks spell their words, as in Indic scripts, Thai and Japanese. BERT strips them."""
    letters = unicodedata.normalize("NFD", "".join({c for text in texts for c in text}))
    marks = (unicodedata.name(c, "") for c in letters if unicodedata.category(c) == "Mn")
    return any("KATAKANA" in name or not name.startswith(_DISPENSABLE) for name in marks)


def learn_wordpiece(texts: Sequence[str], vocabulary_size: int) -> Tokenizer:
    strips = not needs_marks(texts)
    learner = _tokenizer(None, strips)
    # The trainer numbers the one-letter continuations in hash order, and breaks ties between
    # merges by those numbers. Listing them first fixes the numbers, and with them the result.
    letters = sorted({c for text in texts for c in learner.normalizer.normalize_str(text)} - {" "})
    trainer = trainers.WordPieceTrainer(
        vocab_size=vocabulary_size,
        special_tokens=[*SPECIAL_TOKENS, *(f"##{letter}" for letter in letters)],
        show_progress=False,
    )
    learner.train_from_iterator(texts, trainer)
    return _tokenizer(learner.get_vocab(), strips)


def without_rare_pieces(
    tokenizer: Tokenizer, texts: Sequence[str], people: Sequence[int], least: int
) -> Tokenizer:
    """Keep only the pieces that lie in the words of `least` people. Other words are spelled out."""
    vocabulary = tokenizer.get_vocab()
    users: dict[str, set[int]] = {piece.removeprefix("##"): set() for piece in vocabulary}
    longest = max(map(len, users))
    for word, own in users_of_words(texts, people, least).items():
        for start in range(len(word)):
            for end in range(start + 1, min(len(word), start + longest) + 1):
                if (found := users.get(word[start:end])) is not None and len(found) < least:
                    found |= own
    kept = [
        piece
        for piece in sorted(vocabulary, key=vocabulary.__getitem__)
        if piece in SPECIAL_TOKENS or len(users[piece.removeprefix("##")]) >= least
    ]
    return _tokenizer({piece: place for place, piece in enumerate(kept)}, not needs_marks(texts))


def users_of_words(texts: Sequence[str], people: Sequence[int], most: int) -> dict[str, set[int]]:
    """List for each word, up to `most` of the people who use it."""
    reader, users = _tokenizer(None, not needs_marks(texts)), defaultdict[str, set[int]](set)
    for text, person in zip(texts, people, strict=True):
        for word, _ in reader.pre_tokenizer.pre_tokenize_str(reader.normalizer.normalize_str(text)):
            if len(users[word]) < most:
                users[word].add(person)
    return users


def _tokenizer(vocabulary: dict[str, int] | None, strips_marks: bool) -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True, strip_accents=strips_marks)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        special_tokens=[(token, SPECIAL_TOKENS.index(token)) for token in ("[CLS]", "[SEP]")],
    )
    return tokenizer
