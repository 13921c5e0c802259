"""Names that a study may use, with the settings and the code behind each.

Code is named by import string, so that planning imports none of it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BeforeValidator, SerializeAsAny, ValidationError, ValidationInfo

from unleak.errors import unknown
from unleak.settings.base import Component, Origin, origin_of
from unleak.settings.encoders import (
    EncoderSettings,
    GruSettings,
    MlpSettings,
    ResNetSettings,
    TransformerSettings,
    UserEncoderSettings,
)
from unleak.settings.feature_tasks import (
    AdultSettings,
    Cifar10Settings,
    Cifar100Settings,
    GermanSettings,
    YaleSettings,
)
from unleak.settings.regularizers import (
    AdversarySettings,
    BalancedSettings,
    EraserSettings,
    GuidedSettings,
    InlpSettings,
    KernelSettings,
    MeasureSettings,
    MmdSettings,
    NoRegularizerSettings,
    OrthogonalSettings,
    RegularizerSettings,
    RenyiSettings,
    ReversalSettings,
    ReweightingSettings,
    SinkhornSettings,
    UserEraserSettings,
    UserRegularizerSettings,
    WhitenedMmdSettings,
)
from unleak.settings.table_task import TableSettings
from unleak.settings.tasks import (
    BiosSettings,
    DialSettings,
    MojiSettings,
    Pan15Settings,
    Pan16Settings,
    SotuSettings,
    TaskSettings,
    UserTaskSettings,
)
from unleak.settings.user_code import USER_ERASER, USER_KIND, USER_KINDS, UserCode, names_a_file

C = TypeVar("C", bound=Component)
Preset = dict[str, Any]
_NAMING_KEYS = ("name", "kind")


@dataclass(frozen=True)
class Registry(Generic[C]):
    noun: str
    kinds: dict[str, tuple[type[C], str]]
    presets: dict[str, Preset] = field(default_factory=dict)
    """Names for a kind with some of its settings filled in."""
    infer: Callable[[str], Preset | None] = lambda name: None
    """Settings for names that cannot be listed."""

    @property
    def names(self) -> list[str]:
        return [name for name in (*self.kinds, *self.presets) if name not in USER_KINDS]

    def lookup(self, name: str) -> Preset | None:
        if name in self.kinds:
            return {"kind": name}
        if names_a_file(name):
            return {"kind": USER_KIND, "code": name}
        return self.presets.get(name) or self.infer(name)

    def parse(self, entry: object, origin: Origin | None = None) -> C:
        """Read a bare name, or settings that start from what their `kind` (else `name`) means."""
        if any(isinstance(entry, settings) for settings, _ in self.kinds.values()):
            return entry  # type: ignore[return-value]
        given = entry if isinstance(entry, dict) else {"name": entry}
        base = given.get("kind", given.get("name"))
        if base is None:
            nearly = [key for key in given if get_close_matches(str(key), _NAMING_KEYS)]
            problem = 'needs a "name" or a "kind".'
            raise ValueError(unknown("setting", nearly[0], _NAMING_KEYS) if nearly else problem)
        preset = self.lookup(str(base))
        if preset is None:
            hint = " A name of your own needs a kind." if given is entry else ""
            raise ValueError(unknown(self.noun, base, self.names) + hint)
        merged = {"name": base, **preset, **given, "kind": preset["kind"]}
        if names_a_file(str(merged["name"])):
            merged["name"] = merged["name"].rpartition(":")[2]
        if merged["kind"] == USER_KIND and USER_ERASER in self.kinds and _erases(merged, origin):
            merged["kind"] = USER_ERASER
        return self.kinds[merged["kind"]][0].model_validate(merged, context=origin)

    def validate(self, entry: object, info: ValidationInfo) -> C:
        return self.parse(entry, origin_of(info))

    def load(self, kind: str) -> Any:
        return resolve_name(self.kinds[kind][1])


def _erases(entry: Preset, origin: Origin | None) -> bool:
    """Whether a user's class is an eraser, and no penalty."""
    try:
        methods = UserCode.model_validate(entry.get("code"), context=origin).methods
    except ValidationError:
        return False  # The entry's settings say what is wrong, and where.
    return bool(methods & {"fit", "transform"}) and not methods & {"forward", "between"}


TASKS = Registry[TaskSettings](
    "task",
    kinds={
        "sotu": (SotuSettings, "unleak.data.builtin.sotu:StateOfTheUnion"),
        "dial": (DialSettings, "unleak.data.builtin.dial:Dial"),
        "pan15": (Pan15Settings, "unleak.data.builtin.pan:Pan"),
        "pan16": (Pan16Settings, "unleak.data.builtin.pan:Pan"),
        "moji": (MojiSettings, "unleak.data.builtin.moji:Moji"),
        "bios": (BiosSettings, "unleak.data.builtin.bios:BiasInBios"),
        "german": (GermanSettings, "unleak.data.builtin.uci:German"),
        "adult": (AdultSettings, "unleak.data.builtin.uci:Adult"),
        "cifar10": (Cifar10Settings, "unleak.data.builtin.cifar:Cifar10"),
        "cifar100": (Cifar100Settings, "unleak.data.builtin.cifar:Cifar100"),
        "yaleb": (YaleSettings, "unleak.data.builtin.yaleb:YaleB"),
        "table": (TableSettings, "unleak.data.table:UserTable"),
        USER_KIND: (UserTaskSettings, "unleak.data.user:UserDataset"),
    },
    presets={
        "person-era": {"kind": "sotu", "label": "person", "attribute": "era"},
        "era-party": {"kind": "sotu", "label": "era", "attribute": "party"},
        "dial-sentiment": {"kind": "dial", "label": "sentiment"},
        "dial-mention": {"kind": "dial", "label": "mention"},
        "pan15-age": {"kind": "pan15", "attribute": "age"},
        "pan15-gender": {"kind": "pan15", "attribute": "gender"},
        "pan16-age": {"kind": "pan16", "attribute": "age"},
        "pan16-gender": {"kind": "pan16", "attribute": "gender"},
    },
)

ENCODERS = Registry[EncoderSettings](
    "encoder",
    kinds={
        "gru": (GruSettings, "unleak.encoders.gru:Gru"),
        "transformer": (TransformerSettings, "unleak.encoders.transformer:Transformer"),
        "mlp": (MlpSettings, "unleak.encoders.mlp:Mlp"),
        "resnet": (ResNetSettings, "unleak.encoders.resnet:ResNet"),
        USER_KIND: (UserEncoderSettings, "unleak.encoders.user:build_encoder"),
    },
    presets={
        "bert": {"kind": "transformer", "model": "google-bert/bert-base-uncased", "pooling": "cls"}
    },
    infer=lambda name: {"kind": "transformer", "model": name} if "/" in name else None,
)

REGULARIZERS = Registry[RegularizerSettings](
    "regularizer",
    kinds={
        "none": (NoRegularizerSettings, "unleak.regularizers.base:NoPenalty"),
        "adv": (AdversarySettings, "unleak.regularizers.adversary:Adversary"),
        "mi": (RenyiSettings, "unleak.regularizers.renyi:RenyiBound"),
        "w": (MeasureSettings, "unleak.regularizers.gaussian:Wasserstein"),
        "j": (MeasureSettings, "unleak.regularizers.gaussian:Jeffrey"),
        "fr": (MeasureSettings, "unleak.regularizers.gaussian:FisherRao"),
        "mmd": (MmdSettings, "unleak.regularizers.mmd:Mmd"),
        "sd": (SinkhornSettings, "unleak.regularizers.sinkhorn:Sinkhorn"),
        "orthogonal": (OrthogonalSettings, "unleak.regularizers.entropy:Entropy"),
        "wmmd": (WhitenedMmdSettings, "unleak.regularizers.whitened:WhitenedMmd"),
        "guided": (GuidedSettings, "unleak.regularizers.guided:Guided"),
        "balanced": (BalancedSettings, "unleak.erasers.balanced:BalancedCodes"),
        "club": (AdversarySettings, "unleak.regularizers.club:Club"),
        "reversal": (ReversalSettings, "unleak.regularizers.adversary:Adversary"),
        "reweight": (ReweightingSettings, "unleak.regularizers.base:NoPenalty"),
        "leace": (EraserSettings, "unleak.erasers.linear:fit_leace"),
        "inlp": (InlpSettings, "unleak.erasers.linear:fit_inlp"),
        "mine": (AdversarySettings, "unleak.regularizers.mine:Mine"),
        "mmd-closed-form": (KernelSettings, "unleak.regularizers.mmd:ClosedFormMmd"),
        USER_KIND: (UserRegularizerSettings, "unleak.regularizers.base:Penalty"),
        USER_ERASER: (UserEraserSettings, "unleak.erasers.user:erase_by_user"),
    },
    presets={"mmd-laplacian": {"kind": "mmd", "kernel": "laplacian"}},
)

Task = Annotated[SerializeAsAny[TaskSettings], BeforeValidator(TASKS.validate)]
Encoder = Annotated[SerializeAsAny[EncoderSettings], BeforeValidator(ENCODERS.validate)]
Regularizer = Annotated[SerializeAsAny[RegularizerSettings], BeforeValidator(REGULARIZERS.validate)]
