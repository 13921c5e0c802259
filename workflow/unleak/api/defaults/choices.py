"""The study that a user's table gets, from its size and from the machine."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from unleak.api.defaults.inspection import Inspection
from unleak.api.defaults.ladder import Entry, ladder
from unleak.api.defaults.text_encoder import ENGLISH, text_encoder
from unleak.data.pretrained import find_model
from unleak.errors import InputError, unknown
from unleak.pipeline.costs import Machine
from unleak.settings.base import explained
from unleak.settings.config import Config
from unleak.settings.erasers import BALANCED
from unleak.settings.registry import ENCODERS, REGULARIZERS
from unleak.settings.table_task import TableSettings, TableSplitSettings
from unleak.settings.tasks import LADDER_SHARES
from unleak.settings.user_code import names_a_file
from unleak.store.paths import DONE, PRETRAINED_FILES, SENTENCE_MODULES
from unleak.study.specs import PretrainedSpec

_WIDTH, _MOST_WIDTH = 16, 64
_LOPSIDED = 1.5
"""How many times the rows of the rarest label the commonest has."""
_ROWS_IN_A_CELL = 4
"""With fewer to a batch, a penalty within each label has little to compare."""
_WEIGHTS: dict[str, list[float]] = {
    "guided": [10],
    "wmmd": [5, 10, 20],
    "j": [0.01, 0.1],
    "fr": [0.03, 0.1],
    "w": [3, 15],
    "mmd": [3, 9],
}
_OTHER_WEIGHTS = [0.3, 1]
_CODES_OF_A_LABEL = 4


@dataclass(frozen=True)
class Choices:
    """What the user has settled. All else gets a default."""

    encoder: str | None = None
    fine_tune: bool = False
    regularizers: Sequence[str] = ()
    weights: Sequence[float] = ()
    seeds: Sequence[int] = ()
    steps: int | None = None
    max_leakage: float | None = None
    linked: bool | None = None
    certify: bool = False

    @property
    def methods(self) -> list[str]:
        """Balanced codes have no λ, so whoever gives one gets a penalty."""
        return list(dict.fromkeys(self.regularizers or ["wmmd" if self.weights else BALANCED]))

    def split(self, task: TableSettings) -> TableSettings:
        """The task with the shares of its splits, unless its table has splits of its own."""
        if task.split or BALANCED not in self.methods:
            return task
        return task.model_copy(update={"splits": TableSplitSettings.model_validate(LADDER_SHARES)})


def default_study(
    name: str, found: Inspection, choices: Choices, config: Config, machine: Machine
) -> tuple[Entry, str]:
    """The content of a study file, and why it has that encoder if there is cause to say."""
    task = found.task
    encoder, reason = _encoder(found, choices, config, machine)
    training = _training(encoder, found, choices.steps)
    if max(found.label_counts.values()) >= _LOPSIDED * min(found.label_counts.values()):
        training["favour_rare_labels"] = True
    width = min(max(_WIDTH, len(found.label_counts)), _MOST_WIDTH)
    cells = len(found.label_counts) * len(found.attribute_counts)
    within_label = cells * _ROWS_IN_A_CELL <= training["batch_size"]
    methods = _methods(choices, found, encoder, width, within_label)
    files = {"path": task.path, "embeddings": task.embeddings}
    asked = {"probes": choices.linked is False and {"linked": False}, "certify": choices.certify}
    return {
        "name": name,
        "tasks": [
            {"name": name}
            | {key: str(path) for key, path in files.items() if path}
            | task.model_dump(mode="json", exclude_unset=True)
        ],
        "encoders": [encoder | {"width": width}],
        "regularizers": methods,
        "seeds": list(choices.seeds or [0]),
        "training": training,
        "max_accuracy_loss": 0.01,
        "max_leakage": choices.max_leakage,
    } | {key: value for key, value in asked.items() if value}, reason


def _encoder(
    found: Inspection, choices: Choices, config: Config, machine: Machine
) -> tuple[Entry, str]:
    name, reason = choices.encoder, ""
    if name is None and found.task.text:
        name, reason = text_encoder(found.rows, found.sample, config, machine)
    entry = _named_encoder(name or "mlp", bool(found.task.embeddings))
    if entry["kind"] == "transformer":
        entry["frozen"] = not choices.fine_tune
        if "pooling" not in entry and _has_modules(entry, config):
            entry["pooling"] = "model"
    elif choices.fine_tune:
        raise InputError(
            f'--fine-tune needs a pretrained encoder, and not "{name or "mlp"}". {reason}'
        )
    return entry, reason


def _has_modules(entry: Entry, config: Config) -> bool:
    """Whether it is a sentence-transformers model, which may take asking the hub."""
    with explained("--encoder"):
        encoder = ENCODERS.parse(entry)
    if encoder.has_modules or encoder.pretrained is None:
        return encoder.has_modules
    weights = PretrainedSpec(repository=encoder.pretrained, part="weights")
    if (config.results / weights.folder / DONE).exists():
        return (config.results / weights.folder / PRETRAINED_FILES / SENTENCE_MODULES).exists()
    whole = PretrainedSpec(repository=encoder.pretrained, part="whole")
    is_fetched = (config.results / whole.folder / DONE).exists()
    return is_fetched or SENTENCE_MODULES in find_model(weights, config.mirror).names


def _named_encoder(name: str, reads_vectors: bool) -> Entry:
    if name == "gru":
        sizes = {"layers": 1, "token_width": 32, "hidden_width": 32, "vocabulary_size": 4000}
        return {"kind": "gru", "pooling": "mean"} | sizes
    if name == "mlp":
        return {"kind": "mlp"} | (
            {"layers": [256, 128], "head_layers": []} if reads_vectors else {}
        )
    folder = Path(name).expanduser()
    if names_a_file(name):
        return {"kind": name}
    if name not in ENCODERS.names and (folder.is_dir() or folder.anchor or name[:1] in ".~"):
        return {
            "kind": "transformer",
            "name": folder.resolve().name,
            "model": str(folder.resolve()),
        }
    if (preset := ENCODERS.lookup(name)) is None or preset == {"kind": "transformer"}:
        raise InputError(
            f"--encoder: {unknown('encoder', name, ['bert', 'gru', 'mlp'])} Or name a folder, or a "
            f"Hugging Face model with its owner, such as {ENGLISH}."
        )
    return {"name": name.rpartition("/")[2]} | dict(preset)


def _training(encoder: Entry, found: Inspection, steps: int | None) -> Entry:
    rows = found.split_counts["train"]
    if encoder.get("frozen") or (encoder["kind"] == "mlp" and found.task.embeddings):
        epochs, fewest, most = 12, 300, 2500
        training = {"batch_size": 512, "learning_rate": 0.002, "weight_decay": 0.3}
    elif encoder["kind"] == "mlp":
        epochs, fewest, most = 20, 500, 2500
        training = {"batch_size": 512, "learning_rate": 0.005, "weight_decay": 0.3}
    elif encoder["kind"] == "gru":
        epochs, fewest, most = 3, 300, 10_000
        training = {"batch_size": 128, "learning_rate": 0.01}
    else:
        epochs, fewest, most = 3, 300, 10_000
        training = {"batch_size": 64, "learning_rate": 3e-5}
    if steps is None:
        steps = int(min(max(fewest, round(epochs * rows / training["batch_size"], -2)), most))
    return (
        {"steps": steps, "warmup_steps": max(0, steps // 20)}
        | training
        | {
            "cooldown": 0.5,
            "evaluations": 5,
            "snapshots": 0,
            "snapshot_rows": 3000,
            "selected_rows": 30_000,
            "early_steps": [],
        }
    )


def _methods(
    choices: Choices, found: Inspection, encoder: Entry, width: int, within_label: bool
) -> list[Entry]:
    reads_vectors, labels = bool(found.task.embeddings), len(found.label_counts)
    # The baseline keeps the encoder's own width, and a vendor's vectors stay as they are.
    whole: Entry = {"width": None} | ({"layers": []} if reads_vectors else {})
    entries: list[Entry] = [{"name": "none", "encoder": whole}]
    if choices.methods != [BALANCED]:
        entries.append({"name": f"none-{width}", "kind": "none"})
    for name in choices.methods:
        if REGULARIZERS.lookup(name) is None:
            raise InputError(f"--regularizer: {unknown('regularizer', name, REGULARIZERS.names)}")
        with explained("--regularizer"):
            method = REGULARIZERS.parse(name)
        if name == BALANCED:
            entries += ladder(found, encoder)
            continue
        entry: Entry = {"name": name}
        if choices.certify:
            entry |= {"name": f"{name}-codes", "kind": name, "codes": _CODES_OF_A_LABEL * labels}
        elif method.is_baseline:
            continue
        if method.is_eraser:
            entry["encoder"] = deepcopy(whole)
        elif method.own_width:
            entry |= {"width": width, "encoder": {"width": None}}
        elif method.fixed_weight is None:
            entry["weights"] = list(choices.weights or _WEIGHTS.get(name, _OTHER_WEIGHTS))
        if name == "guided" and found.task.text and not encoder.get("frozen"):
            # An encoder that is slow to find its task is stopped by a strong or early penalty.
            entry |= {"weights": list(choices.weights or [4]), "ramp": 0.9}
        if getattr(method, "within_label", False):
            entry["within_label"] = within_label
        entries.append(entry)
    return entries
