"""`unleak run`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import unleak
from unleak.cli import table_options as options
from unleak.cli.configured import read_config
from unleak.cli.table_options import keywords


def run(
    context: Context,
    table: Annotated[Path | None, Argument(help="A table, or a folder of its parts.")] = None,
    text: options.TextOption = None,
    features: options.FeaturesOption = None,
    embeddings: options.EmbeddingsOption = None,
    embedding: options.EmbeddingOption = None,
    label: options.LabelOption = None,
    attribute: options.AttributeOption = None,
    id: options.IdOption = None,
    group: options.GroupOption = None,
    no_group: options.NoGroupOption = False,
    split: options.SplitOption = None,
    other_label: options.OtherLabelOption = None,
    missing: options.MissingOption = None,
    edges: options.EdgesOption = None,
    categorical: options.CategoricalOption = None,
    balance: options.BalanceOption = False,
    sheet: options.SheetOption = None,
    encoding: options.EncodingOption = None,
    study: Annotated[
        str | None,
        Option(
            help="In place of a table: a study's name or file. By default that of ./config.yaml."
        ),
    ] = None,
    encoder: Annotated[
        str | None, Option(help="gru, mlp, bert, a Hugging Face model or a model's folder.")
    ] = None,
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Train the pretrained model too. Slow without a GPU.")
    ] = False,
    regularizer: Annotated[list[str] | None, Option(help="A method. Can be repeated.")] = None,
    weight: Annotated[list[float] | None, Option(min=0, help="A λ. Can be repeated.")] = None,
    seed: Annotated[list[int] | None, Option(min=0, help="A seed. Can be repeated.")] = None,
    steps: Annotated[int | None, Option(min=5, help="The number of training steps.")] = None,
    max_leakage: Annotated[
        float | None, Option(help="The budget. By default 0.05 over what the label gives away.")
    ] = None,
    linked: options.LinkedOption = None,
    certify: Annotated[
        bool,
        Option("--certify", help="Recommend a model of few codes, with a bound for any probe."),
    ] = False,
    name: Annotated[str | None, Option(help="The study's name. By default the table's.")] = None,
    out: Annotated[Path | None, Option(help="The results folder. By default results.")] = None,
    cores: Annotated[int | None, Option(min=1, help="The cores to use. By default all.")] = None,
    device: options.DeviceOption = None,
    profile: options.ProfileOption = None,
    config: options.ConfigOption = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check all, save the study, and train nothing.")
    ] = False,
) -> None:
    """Train and audit models on a table, and recommend one. The same command resumes."""
    from unleak.exporting.choice import shipping_commands
    from unleak.store.paths import StudyPaths
    from unleak.study.loading import configured

    # Options that config.yaml has a key for. With a table they go into its study file.
    keys = {"encoders": encoder, "regularizers": regularizer, "weights": weight, "seeds": seed}
    settings = read_config(
        config or (),
        only_ours=True,
        without_axes=bool(table),
        study=study or table,
        tasks=table,
        results=out,
        device=device,
        steps=steps,
        max_leakage=max_leakage,
        **keys,
    )
    if finished := unleak.run(**keywords(context, "config"), config=settings):
        # As the user wrote it, where the study has an absolute path.
        paths = StudyPaths(configured(settings, out).results / finished.folder.name)
        print(f"\n{paths.summary.read_text(encoding='utf-8')}")
        for command in shipping_commands(paths):
            print(f"To ship it: {command}")
        print(f"Report: {paths.report}")
