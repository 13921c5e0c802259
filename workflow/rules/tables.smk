rule tabulate:
    """Gather the study's models into tidy tables, and choose each method's best λ."""
    input:
        plan.inputs("tabulate"),
    output:
        tables=captioned(plan.tables, report),
        marker=plan.tabulated,
    log:
        plan.study.log("tabulate"),
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("tabulate"),
    params:
        job=plan.job,
    message:
        "tabulate"
    shell:
        "{params.job:q} tabulate {output.marker:q} > {log:q} 2>&1"


rule correlate:
    """Correlate each regulariser's value with leakage."""
    input:
        plan.inputs("correlate"),
    output:
        tables=captioned(plan.correlations, report),
        marker=plan.correlated,
    log:
        plan.study.log("correlate"),
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("correlate"),
    params:
        job=plan.job,
    message:
        "correlate"
    shell:
        "{params.job:q} correlate {output.marker:q} > {log:q} 2>&1"
