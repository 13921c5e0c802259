rule prepare:
    """Clean, label, split and balance the rows of one task."""
    input:
        plan.inputs("prepare"),
    output:
        done=plan.output("prepare"),
    log:
        plan.log("prepare"),
    wildcard_constraints:
        id=plan.unfinished("prepare"),
    localrule: plan.prepares_locally
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("prepare"),
    params:
        job=plan.job,
    message:
        "prepare {wildcards.id}"
    shell:
        "{params.job:q} prepare {output.done:q} > {log:q} 2>&1"
