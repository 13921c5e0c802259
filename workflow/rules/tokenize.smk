rule tokenize:
    """Turn the texts of one task into token ids, once for all of its models."""
    input:
        plan.inputs("tokenize"),
    output:
        done=plan.output("tokenize"),
    log:
        plan.log("tokenize"),
    wildcard_constraints:
        id=plan.unfinished("tokenize"),
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("tokenize"),
    params:
        job=plan.job,
    message:
        "tokenize {wildcards.id}"
    shell:
        "{params.job:q} tokenize {output.done:q} > {log:q} 2>&1"


rule encode:
    """Run a frozen encoder over one task, once for all of its models."""
    input:
        plan.inputs("encode"),
    output:
        done=plan.output("encode"),
    log:
        plan.log("encode"),
    wildcard_constraints:
        id=plan.unfinished("encode"),
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        **plan.resources("encode"),
    params:
        job=plan.job,
    message:
        "encode {wildcards.id}"
    shell:
        "{params.job:q} encode {output.done:q} > {log:q} 2>&1"
