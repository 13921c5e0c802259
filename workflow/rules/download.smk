rule download:
    """Fetch one source file, or take it from the mirror, and verify it."""
    output:
        done=plan.output("download"),
    log:
        plan.log("download"),
    wildcard_constraints:
        id=plan.unfinished("download"),
    localrule: True  # Compute nodes may have no network.
    conda:
        ENVIRONMENT
    params:
        job=plan.job,
    message:
        "download {wildcards.id}"
    shell:
        "{params.job:q} download {output.done:q} > {log:q} 2>&1"


rule fetch_model:
    """Copy a pretrained model's tokenizer or weights into the store."""
    output:
        done=plan.output("fetch_model"),
    log:
        plan.log("fetch_model"),
    wildcard_constraints:
        id=plan.unfinished("fetch_model"),
    localrule: True  # Compute nodes may have no network.
    conda:
        ENVIRONMENT
    params:
        job=plan.job,
    message:
        "fetch_model {wildcards.id}"
    shell:
        "{params.job:q} fetch_model {output.done:q} > {log:q} 2>&1"
