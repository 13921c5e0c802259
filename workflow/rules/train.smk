rule train:
    """Train one model, and write the embeddings of its snapshots."""
    input:
        plan.inputs("train"),
    output:
        done=plan.output("train"),
    log:
        plan.log("train"),
    wildcard_constraints:
        id=plan.unfinished("train"),
    priority: 1  # Long jobs first, so that no core idles at the end.
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("train"),
    params:
        job=plan.job,
    message:
        "train {wildcards.id}"
    shell:
        # A shell in between would die of SIGTERM, and end the job before it has saved.
        "exec {params.job:q} train {output.done:q} > {log:q} 2>&1"
