rule probe:
    """Measure what each snapshot of one model reveals."""
    input:
        plan.inputs("probe"),
    output:
        done=plan.output("probe"),
    log:
        plan.log("probe"),
    wildcard_constraints:
        id=plan.unfinished("probe"),
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("probe"),
    params:
        job=plan.job,
    message:
        "probe {wildcards.id}"
    shell:
        "{params.job:q} probe {output.done:q} > {log:q} 2>&1"
