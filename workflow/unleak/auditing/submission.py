"""From embeddings and their columns to rows that can be audited."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from unleak.auditing.audit import full_audit
from unleak.auditing.probes.mlp import ProbeSetup
from unleak.auditing.probes.samples import Mask
from unleak.auditing.probes.views import some_columns
from unleak.auditing.rows import AuditRows, Column
from unleak.data.copies import find_copies
from unleak.data.dataset import Rows
from unleak.data.enough import listed, require_rows, shortfall
from unleak.data.splits import share_out, split_names, whole_groups, with_splits
from unleak.devices import choose_device
from unleak.errors import InputError
from unleak.reading.categories import as_categories, as_groups, intersection, value_key
from unleak.reading.limits import MOST_CATEGORIES
from unleak.reading.names import plain
from unleak.reading.numbers import attribute_values, numbers, ranges
from unleak.reading.people import ask_for_group, person_column
from unleak.reading.vectors import Numbers, from_columns, in_float32, require_finite
from unleak.settings.base import explained
from unleak.settings.config import Config
from unleak.settings.probes import ProbeSettings
from unleak.settings.table_task import LEAST_VALUE_ROWS, checked_edges
from unleak.settings.tasks import SplitSettings
from unleak.store.audit_records import LEAST_TEST_GROUPS, Audit, as_one_audit
from unleak.store.paths import OTHER_LABEL

_CATEGORIES = ("attribute", "label")
_FOLDS = dict.fromkeys("123", 1 / 3)
_AMPLE = 0.25
"""With four times the test rows that a verdict takes, cross-fitting is not worth its time."""


@dataclass(frozen=True)
class Reading:
    """How a user's values become categories, and what the user says of the rows."""

    missing: Collection[object] = ()
    edges: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    categorical: Collection[str] = ()
    """The attributes whose numbers are codes."""
    no_group: bool = False
    typed: bool = True

    def attribute(self, values: pd.Series, edges: Sequence[float] | None) -> pd.Series:
        missing = list(map(str, self.missing))
        if edges is None:
            are_codes = plain(str(values.name)) in map(plain, self.categorical)
            return self.sortable(values, attribute_values(values, missing, are_codes))
        cut = ranges(numbers(values, missing)[0], edges)
        return cut.mask(cut == "")

    def sortable(self, values: pd.Series, texts: "pd.Series[str]") -> pd.Series:
        """Whole numbers sort as numbers, unless the values are `typed` and hold them as text."""
        is_text = self.typed and any(isinstance(value, str) for value in values[texts.notna()])
        are_whole = not is_text and texts.dropna().str.fullmatch(r"-?(0|[1-9]\d*)").all()
        return _as_integers(texts) if are_whole else texts


@dataclass(frozen=True)
class Submission:
    vectors: Numbers
    table: pd.DataFrame
    """`attribute`, and any of `label`, `group` and `split`. Errors name a row by its index."""
    attributes: Mapping[str, pd.Series]
    """By name. The table has the first."""
    scores: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    """What a file calls each role."""
    table_file: Path | None = None
    reading: Reading = Reading()
    dimensions: tuple[str, ...] = ()
    """The names of the vectors' columns, if they have any."""
    is_sample: bool = False
    is_split: bool = False
    """Whether `split_anew` has settled its groups, copies and splits."""
    has_many_copies: bool = False

    @classmethod
    def of(
        cls,
        vectors: Numbers,
        attributes: Mapping[str, pd.Series],
        columns: Mapping[str, pd.Series],
        scores: pd.DataFrame | None,
        reading: Reading,
        others: pd.DataFrame,
    ) -> Self:
        """`columns` are those of the other roles, and `others` those that have none."""
        if reading.no_group and "group" in columns:
            raise InputError("--group and --no-group contradict each other. Give one.")
        with explained("edges"):
            edges = checked_edges(dict(reading.edges), attributes)
        read = {name: reading.attribute(attributes[name], edges.get(name)) for name in attributes}
        is_told = reading.no_group or "group" in columns
        if not is_told and (person := person_column(others, pd.DataFrame(read))):
            raise ask_for_group(person)
        table = {"attribute": next(iter(read.values()))}
        notes: tuple[str, ...] = ()
        for role, values in columns.items():
            if role == "group":
                texts, notes = as_groups(values)
            else:
                is_label = role == "label" or role.startswith(OTHER_LABEL)
                texts = as_categories(values, reading.missing if is_label else ())
            table[role] = reading.sortable(values, texts)
        return cls(vectors, pd.DataFrame(table), read, scores, notes, reading=reading)

    def on(self, name: str, values: pd.Series) -> Self:
        return replace(self, table=self.table.assign(attribute=values), attributes={name: values})

    def noted(self, *notes: str) -> Self:
        return replace(self, notes=(*notes, *self.notes))

    @property
    def combinations(self) -> "pd.Series[str]":
        """Of the attributes' values. Not having one is a value here."""
        return intersection(pd.DataFrame(self.attributes).astype("str").fillna("?"))

    @property
    def has_attribute(self) -> Mask:
        return pd.DataFrame(self.attributes).notna().any(axis=1).to_numpy()

    def among(self, chosen: Mask) -> Self:
        return replace(
            self,
            vectors=self.vectors if chosen.all() else self.vectors[chosen],
            table=self.table[chosen],
            attributes={name: values[chosen] for name, values in self.attributes.items()},
            scores=None if self.scores is None else self.scores[chosen],
        )

    def sample(self, most: int, settings: ProbeSettings) -> tuple[Self, Mask]:
        """At most so many rows, and which those are. Any that lack the attribute come last."""
        known = np.flatnonzero(self.has_attribute)
        by_group = "group" in self.table and settings.linked and len(known) > most
        if by_group:
            drawn = known[whole_groups(self.table["group"].iloc[known], most, settings.seed)]
        else:
            drawn = np.random.default_rng(settings.seed).permutation(known)[:most]
        chosen = np.zeros(len(self.table), bool)
        chosen[drawn] = True
        if len(known) < most and "split" not in self.table:
            unknown = np.random.default_rng(settings.seed).permutation(np.flatnonzero(~chosen))
            chosen[unknown[: most - len(known)]] = True
        sample = self.among(chosen)
        if len(drawn) < len(known):
            how = self._how_groups_were_drawn(sample) if by_group else ""
            sample = sample.noted(
                f"{len(drawn):,} of {len(known):,} rows were drawn at random{how}."
            )
        if len(known) < len(chosen):
            sample = sample.noted(f"{len(chosen) - len(known):,} rows have no attribute.")
        return replace(sample, is_sample=len(drawn) < len(known)), chosen

    def _how_groups_were_drawn(self, sample: Self) -> str:
        known = self.has_attribute
        sizes = sample.table["group"].value_counts()
        if (sizes < self.table["group"][known].value_counts()[sizes.index]).any():
            return f", as whole groups. Of a group of over {sizes.max():,} rows, so many were drawn"
        return ", as whole groups"


def _as_integers(texts: "pd.Series[str]") -> pd.Series:
    """As objects, or one missing value would round all long ids."""
    return pd.Series([None if pd.isna(text) else int(text) for text in texts], texts.index, object)


def probe_setup(tolerance: float, seed: int, device: str, linked: bool | None = None) -> ProbeSetup:
    stated = {} if linked is None else {"linked": linked}
    with explained("audit"):
        settings = ProbeSettings.model_validate({"tolerance": tolerance, "seed": seed} | stated)
        return ProbeSetup(settings, choose_device(Config.model_validate({"device": device}).device))


def require_groups_if_stated(given: Submission, setup: ProbeSetup) -> None:
    """Whoever asks for linked rows to be tested must not get a verdict on single ones."""
    if (
        "linked" in setup.settings.model_fields_set
        and setup.settings.linked
        and "group" not in given.table
    ):
        raise InputError("Linked rows are those of one group. Name the column of the groups too.")


def audit_submission(
    given: Submission, setup: ProbeSetup, progress: Callable[[float, str], None] | None = None
) -> Audit:
    """Each attribute is audited as it would be alone, and then their intersection."""
    require_groups_if_stated(given, setup)
    settings, prepared = setup.settings, each_attribute(given, setup.settings)
    notes: tuple[str, ...] = ()
    if len(prepared) > 1:
        try:
            prepared[" × ".join(given.attributes)] = audit_rows(_intersected(given), settings)
        except InputError as error:
            notes = (f"The intersection of the attributes was not audited. {error}",)
    audits: dict[str, Audit] = {}

    def of_all(share: float, text: str) -> None:
        if progress:
            name = f"{list(prepared)[len(audits)]}: " * (len(prepared) > 1)
            progress((len(audits) + share) / len(prepared), name + text)

    for name, (rows, own) in prepared.items():
        audit = full_audit(rows, setup, notes=(*own, *notes), progress=of_all)
        audits[name] = audit.model_copy(update={"attribute": name})
    return as_one_audit(audits)


def each_attribute(
    given: Submission, settings: ProbeSettings
) -> dict[str, tuple[AuditRows, tuple[str, ...]]]:
    prepared = {}
    for name, values in given.attributes.items():
        try:
            prepared[name] = audit_rows(given.on(name, values), settings)
        except InputError as error:
            raise InputError(f'"{name}": ' * (len(given.attributes) > 1) + str(error)) from None
    return prepared


def _intersected(given: Submission) -> Submission:
    values = intersection(pd.DataFrame(given.attributes).astype("str").fillna(""))
    known = given.table.assign(attribute=values)[values != ""]
    sizes = known["attribute"].value_counts()
    is_rare = sizes < LEAST_VALUE_ROWS
    if "group" in known:
        is_rare |= known.groupby("attribute")["group"].nunique() < LEAST_TEST_GROUPS
    joined = given.on("", values.where(values.isin(sizes.index[~is_rare[sizes.index]])))
    note = (
        f"These values have too few rows or groups, and were not audited: {listed(sizes[is_rare])}."
    )
    return joined.noted(note) if is_rare.any() else joined


def audit_rows(given: Submission, settings: ProbeSettings) -> tuple[AuditRows, tuple[str, ...]]:
    """The rows that can be used, in their splits, and notes on how they came to be."""
    require_finite(given.vectors, "The embedding", given.table.index)
    rows = Rows(given.table, notes=given.notes)
    for role in given.table.filter(_CATEGORIES):
        if len(lacking := rows.table.index[rows.table[role].isna()]):
            rows = replace(rows, table=rows.table.drop(lacking)).noted(
                f"{len(lacking):,} rows have no {role} and were left out, the first of them row "
                f"{lacking[0]}."
            )
    _require_categories(rows.table)
    content = pd.DataFrame(given.vectors, given.table.index, copy=False)
    is_whole = len(rows.table) == len(content)
    if given.is_split:
        rows = replace(rows, has_many_copies=given.has_many_copies)
    else:
        content = content if is_whole else content.loc[rows.table.index]
        rows = _split(rows, content, settings, given.reading.no_group)
    kept = given.table.index.isin(rows.table.index)
    as_given = given.vectors if kept.all() else given.vectors[kept]
    vectors, standardised = in_float32(as_given)
    if standardised:
        rows = rows.noted("The dimensions were standardised, as float32 would lose their spread.")
    scores = None
    if given.scores is not None:
        logits = from_columns(_by_label(given.scores, rows.table))
        require_finite(logits, "The scores column", given.table.index)
        scores = logits[kept].astype(np.float32)
    as_given = some_columns(as_given)
    audited = AuditRows.of(vectors, rows.table, scores)
    return replace(audited, has_many_copies=rows.has_many_copies, as_given=as_given), rows.notes


def _require_categories(table: pd.DataFrame) -> None:
    require_rows(table)
    for role, count in table.filter(_CATEGORIES).nunique().items():
        if count > min(MOST_CATEGORIES, len(table) / 4):
            raise InputError(
                f"The {role} has {count:,} values in {len(table):,} rows, like an id or a "
                "measurement. It should be a category: cut it into a few ranges, as with --edges."
            )


def _by_label(scores: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Columns such as `cat` or `probability.cat` in the labels' order. Others keep their own."""
    if "label" not in table or scores.columns.equals(pd.RangeIndex(scores.shape[1])):
        return scores
    labels = [value_key(label) for label in Column.of(table["label"]).names]
    names = [str(name) for name in scores.columns]
    starts = ["", *(names[0][: mark.end()] for mark in re.finditer(r"[_.: ]", names[0]))]
    spellings = [[value_key(name.removeprefix(start)) for name in names] for start in starts]
    for keys in spellings:
        if all(keys.count(label) == 1 for label in labels):
            # The scores of a label that no row has may leak too.
            others = [place for place, key in enumerate(keys) if key not in labels]
            return scores.iloc[:, [*map(keys.index, labels), *others]]
    if any(key in labels and not key.isdigit() for keys in spellings for key in keys):
        raise InputError(
            f"The scores have the columns {', '.join(names)}, and the labels are "
            f"{', '.join(labels)}. Name one column after each label."
        )
    return scores


def _in_groups(rows: Rows, content: pd.DataFrame, no_group: bool) -> tuple[Rows, "pd.Series[int]"]:
    """With a label and a group for every row, as the splitter takes them, and the copies."""
    given = rows.table
    rows, copies = find_copies(rows, content, "embedding", no_group)
    # Without groups, a row and its copies are one.
    groups = Column.of(given["group"]).codes if "group" in given else copies.factorize()[0]
    if alone := int((groups < 0).sum()):
        groups[groups < 0] = groups.max() + 1 + np.arange(alone)
        rows = rows.noted(f"{alone:,} rows have no group. Each counts as a group of its own.")
    return replace(rows, table=given.assign(label=given.get("label", 0), group=groups)), copies


def split_anew(given: Submission, settings: SplitSettings) -> Submission:
    """With one split for all attributes, for what is fitted before it is audited."""
    require_finite(given.vectors, "The embedding", given.table.index)
    for values in given.attributes.values():
        _require_categories(values.dropna().to_frame("attribute"))
    table = given.table.assign(attribute=given.combinations)
    if "split" in table:
        table["split"] = split_names(table["split"])
        settings = SplitSettings(aux=settings.aux, seed=settings.seed)
    content = pd.DataFrame(given.vectors, table.index, copy=False)
    rows, copies = _in_groups(Rows(table, notes=given.notes), content, given.reading.no_group)
    rows = with_splits(rows, settings, copies)
    kept = given.among(table.index.isin(rows.table.index))
    is_grouped = "group" in table or rows.has_many_copies
    columns = rows.table[["split", *["group"] * is_grouped]]
    return replace(
        kept,
        table=kept.table.assign(**columns),
        notes=(*rows.notes, *_left_out(rows)),
        is_split=True,
        has_many_copies=rows.has_many_copies,
    )


def _left_out(rows: Rows) -> list[str]:
    return [f"{count:,} rows were left out, as {why}." for why, count in rows.dropped.items()]


def _split(rows: Rows, content: pd.DataFrame, settings: ProbeSettings, no_group: bool) -> Rows:
    given, seed = rows.table, settings.seed
    rows, copies = _in_groups(rows, content, no_group)
    columns = {*given.columns, "split", "fold"}
    if "split" in given:
        rows = _with_given_split(replace(rows, has_many_copies=False), seed)
    else:
        rows = with_splits(rows, SplitSettings(aux=0, validation=0.2, test=0.2, seed=seed), copies)
        rows = rows.noted(
            "No split was given, so the rows were split 60/20/20"
            + (", keeping each group whole." if "group" in given else " at random."),
            *_left_out(rows),
        )
        if rows.has_many_copies:
            # Copies add no evidence, and as groups they do not narrow the intervals.
            columns.add("group")
        rows = _with_folds(rows, seed, settings.tolerance)
    return replace(rows, table=rows.table.filter(sorted(columns)))


def _with_folds(rows: Rows, seed: int, tolerance: float) -> Rows:
    """We drew the split, so training rows are like any others, and can be scored in their turn."""
    table = rows.table.assign(fold=0)
    if shortfall(table, "attribute", tolerance) > _AMPLE or table["group"].duplicated().any():
        training = table[table["split"] == "train"]
        table.loc[training.index, "fold"] = share_out(training, _FOLDS, seed).astype(int)
        rows = rows.noted("Training rows were scored too, in turn, by probes fitted without them.")
    return replace(rows, table=table)


def _with_given_split(rows: Rows, seed: int) -> Rows:
    """No row of it is moved or left out, so that a model's stored rows give their stored audit."""
    split = split_names(rows.table["split"])
    if "validation" not in set(split) and "train" in set(split):
        rows = rows.noted("No validation rows were given, so a quarter of train was set aside.")
        shares = SplitSettings(aux=0, validation=0.125, test=0.125).shares
        dealt = share_out(rows.table[split == "train"], shares, seed)
        split[dealt.index[dealt != "train"]] = "validation"
    if crossing := (split.groupby(rows.table["group"]).nunique() > 1).sum():
        rows = rows.noted(
            f"{crossing:,} groups, or vectors with their copies, lie in several of the given "
            "splits. A probe may know them again, so the figures do not hold for unseen ones."
        )
    return replace(rows, table=rows.table.assign(split=split))
