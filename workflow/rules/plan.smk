from snakemake.utils import min_version

from unleak.study.plan import Plan

min_version("9.27")

plan = Plan(config, workflow)
ENVIRONMENT = "../../envs/unleak.yaml"


onstart:
    plan.freeze()


onsuccess:
    plan.print_summary()
