# A workflow of its own, which `unleak compare --profile` starts. The Snakefile does not include it.
from unleak.pipeline.audit_plan import AuditPlan

plan = AuditPlan(config, workflow)


onstart:
    plan.freeze()


rule all:
    """The audit of each embedding that has none yet."""
    default_target: True
    input:
        plan.targets,


rule audit:
    """Measure what one embedding reveals."""
    output:
        done=plan.output,
    log:
        plan.log,
    conda:
        "../../envs/unleak.yaml"
    resources:
        **plan.resources,
    params:
        job=plan.job,
    message:
        "audit {wildcards.id}"
    shell:
        "{params.job:q} audit {output.done:q} > {log:q} 2>&1"
