from pathlib import Path


configfile: Path(workflow.basedir, "config.yaml")


include: "workflow/rules/plan.smk"
include: "workflow/rules/download.smk"
include: "workflow/rules/prepare.smk"
include: "workflow/rules/tokenize.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/probe.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/report.smk"


rule all:
    """The configured study: its models, tables, figures and report."""
    default_target: True
    input:
        plan.everything,
    message:
        "all"
