"""`unleak run`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from unleak.cli import table_options as options
from unleak.cli.configured import names_a_study, read_config, refuse_twice
from unleak.errors import InputError


def run(
    context: Context,
    table: Annotated[Path | None, Argument(help="CSV, TSV, JSON Lines, Parquet or xlsx.")] = None,
    text: options.TextOption = None,
    features: options.FeaturesOption = None,
    embeddings: options.EmbeddingsOption = None,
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
    seed: Annotated[list[int] | None, Option(min=0, help="Can be repeated.")] = None,
    steps: Annotated[int | None, Option(min=5, help="Of training.")] = None,
    max_leakage: Annotated[
        float | None, Option(help="The budget. By default 0.05 over what the label gives away.")
    ] = None,
    linked: options.LinkedOption = None,
    certify: Annotated[
        bool,
        Option("--certify", help="Recommend a model of few codes, with a bound for any probe."),
    ] = False,
    name: Annotated[str | None, Option(help="Of the study. By default the table's.")] = None,
    out: Annotated[Path | None, Option(help="The results folder. By default results.")] = None,
    cores: Annotated[int | None, Option(min=1, help="By default all.")] = None,
    device: options.DeviceOption = None,
    profile: Annotated[str | None, Option(help="slurm, or a Snakemake profile.")] = None,
    config: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="As in config.yaml, such as 'slurm={partition: gpu}'."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check all, save the study, and train nothing.")
    ] = False,
) -> None:
    """Train and audit models on a table, and recommend one. The same command resumes."""
    _require_one_source(context)
    task = options.table_task(table, context.params) if table else None

    from unleak.defaults.choices import Choices
    from unleak.defaults.study_file import study_name
    from unleak.defaults.table_study import prepare_study
    from unleak.exporting.choice import shipping_commands
    from unleak.pipeline.costs import Machine, Size
    from unleak.pipeline.launch import plan_run, run_workflow, sole_run
    from unleak.store.paths import StudyPaths

    axes = {"encoders": encoder, "regularizers": regularizer, "weights": weight, "seeds": seed}
    changes: dict[str, Any] = axes | {"steps": steps, "max_leakage": max_leakage}
    if task:
        # A table's options go into its study file.
        refuse_twice(config or (), study=table, tasks=table, **changes)
        changes = {"without_axes": True}
    changes |= {"study": study, "device": device}
    settings = read_config(config or (), only_ours=True, results=out, **changes)
    machine, size = Machine.here(cores, settings.device), Size()
    if table and task:
        choices = Choices.of(context.params)
        settings, size = prepare_study(study_name(table, name), task, choices, settings, machine)
    grid = plan_run(settings, size, machine, profile)
    if dry_run:
        return
    with sole_run(settings.results):
        if status := run_workflow(grid, settings, size, machine, profile):
            raise Exit(status)
    paths = StudyPaths(settings.results / grid.study)
    print(f"\n{paths.summary.read_text(encoding='utf-8')}")
    for command in shipping_commands(paths):
        print(f"To ship it: {command}")
    print(f"Report: {paths.report}")


def _require_one_source(context: Context) -> None:
    from unleak.defaults.table_options import COLUMN_OPTIONS

    given = context.params
    is_configured = given["table"] is None and names_a_study()
    if (given["table"] is None) == (given["study"] is None) and not is_configured:
        raise InputError("Give either a table or --study. `unleak run --help` lists the options.")
    if given["table"] is not None:
        return
    if given["linked"] is not None:
        raise InputError(
            "--linked and --unlinked go with a table. For --study, set probes: {linked: ...} in "
            "the study file."
        )
    for name in (*COLUMN_OPTIONS, "name", "fine_tune", "certify"):
        if given[name]:
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} goes with a table. For --study, edit the study file.")
