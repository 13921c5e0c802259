"""The `tokenize` job: token ids or features of one task, stored once for all of its models."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa
from tokenizers import Tokenizer, normalizers

from unleak.data.dataset import Rows
from unleak.data.features import encode_images, encode_table
from unleak.data.rare import least_people, people_of
from unleak.data.wordpiece import learn_wordpiece, without_rare_pieces
from unleak.errors import InputError
from unleak.settings.encoders import FeatureSettings
from unleak.store.checksums import checksum
from unleak.store.data_records import DataRecord, SourceRecord, TokensRecord
from unleak.store.files import write_text
from unleak.store.parquet import read_frame, read_table, write_table
from unleak.store.paths import PRETRAINED_FILES, RECORD, ROWS, TOKENIZER, TOKENS
from unleak.study.jobs import JobContext
from unleak.study.specs import PretrainedSpec, TokensSpec

_CHUNK_ROWS = 10_000
_LONGEST = 2**20
"""A tokenizer that has no limit gives a number that truncation cannot hold."""


def tokenize(spec: TokensSpec, context: JobContext) -> TokensRecord:
    if isinstance(spec.tokenizer, FeatureSettings):
        return _store_features(spec, spec.tokenizer, context)
    rows = read_table(context.folder(spec.data) / ROWS)
    max_length = spec.tokenizer.max_length
    if spec.pretrained is not None:
        tokenizer, own_length = _load_pretrained(spec.pretrained, context)
        max_length = max_length or own_length
    else:
        assert spec.tokenizer.vocabulary_size is not None
        training_rows = rows.filter(rows["split"].to_numpy() == "train")
        texts = training_rows["text"].to_pylist()
        tokenizer = learn_wordpiece(texts, spec.tokenizer.vocabulary_size)
        if spec.data.task.is_users_own:
            people = people_of(training_rows.select(["group", "text"]).to_pandas())
            tokenizer = without_rare_pieces(tokenizer, texts, people.tolist(), least_people(people))
    assert max_length is not None
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_length)

    chunks, truncated = [], 0
    for start in range(0, len(rows), _CHUNK_ROWS):
        encodings = tokenizer.encode_batch(rows["text"].slice(start, _CHUNK_ROWS).to_pylist())
        chunks.append(pa.array([encoding.ids for encoding in encodings], pa.list_(pa.int32())))
        # Some tokenizers add no token of their own, and an encoder needs one.
        if not all(map(len, encodings)):
            row = rows["row"][start + list(map(len, encodings)).index(0)]
            raise InputError(f"The tokenizer finds no token in row {row}. Remove that row.")
        truncated += sum(bool(encoding.overflowing) for encoding in encodings)

    folder = context.folder(spec)
    tokens = rows.drop_columns("text").append_column("ids", pa.chunked_array(chunks))
    write_table(folder / TOKENS, tokens.replace_schema_metadata())
    write_text(folder / TOKENIZER, tokenizer.to_str())
    return TokensRecord(
        data=DataRecord.read(context.folder(spec.data) / RECORD),
        vocabulary_size=tokenizer.get_vocab_size(),
        truncated_rows=truncated,
    )


def _store_features(
    spec: TokensSpec, settings: FeatureSettings, context: JobContext
) -> TokensRecord:
    rows, task = read_frame(context.folder(spec.data) / ROWS), spec.data.task
    if task.content == "image":
        values, features = encode_images(rows, task.image_shape, settings.standardize)
    else:
        values, features = encode_table(rows, settings.standardize, task.is_users_own)
    table = pa.Table.from_pandas(rows.drop(columns=Rows(rows).content), preserve_index=False)
    table = table.append_column("features", values).replace_schema_metadata()
    write_table(context.folder(spec) / TOKENS, table)
    return TokensRecord(data=DataRecord.read(context.folder(spec.data) / RECORD), features=features)


def _load_pretrained(spec: PretrainedSpec, context: JobContext) -> tuple[Tokenizer, int]:
    """The tokenizer, and the most tokens that its model is meant to read."""
    from transformers import AutoTokenizer  # Takes seconds, and most studies do without.

    folder = context.folder(spec) / PRETRAINED_FILES
    # A vocabulary that was cut short would load all the same.
    if SourceRecord.read(context.folder(spec) / RECORD).checksum not in (None, checksum(folder)):
        raise InputError(
            f"{folder} has changed since it was fetched. Remove {folder.parent}, and run again."
        )
    if not (folder / TOKENIZER).exists() and any(folder.glob("*.model")):
        _require_sentencepiece(spec.repository.model)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    backend = getattr(tokenizer, "backend_tokenizer", None)
    # Without vocabulary files, transformers builds a tokenizer of special tokens alone.
    if not isinstance(backend, Tokenizer) or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{folder} holds no vocabulary that the tokenizers library can run.")
    own = _settings(folder, "sentence_*_config.json")
    if own.get("do_lower_case"):
        steps = [normalizers.Lowercase(), *filter(None, [backend.normalizer])]
        backend.normalizer = normalizers.Sequence(steps)
    positions = _settings(folder, "config.json").get("max_position_embeddings", -1)
    length = min(tokenizer.model_max_length, positions if positions > 0 else _LONGEST)
    return backend, own.get("max_seq_length") or length


def _require_sentencepiece(model: str) -> None:
    if not (find_spec("sentencepiece") and find_spec("google") and find_spec("google.protobuf")):
        raise InputError(
            f'The tokenizer of "{model}" comes as a SentencePiece file alone. To read it, install '
            "two more packages where jobs run: pip install sentencepiece protobuf"
        )


def _settings(folder: Path, pattern: str) -> dict[str, Any]:
    return next((json.loads(file.read_bytes()) for file in sorted(folder.glob(pattern))), {})
