# snakemake --profile slurm
# The account, partitions, GPU model and limits are set under `slurm:` in config.yaml.

executor: slurm
jobs: 100
local-cores: 2  # Downloads run on the submitting host, which others share.
scheduler: greedy
slurm-status-command: squeue  # The default, sacct, needs an accounting database.
slurm-pass-command-as-script: true  # Or a shell expands any dollar sign in a path.

slurm-requeue: true
retries: 3
keep-going: true
rerun-incomplete: true
latency-wait: 60

# All but source-cache, which Snakemake would keep in the home folder, where a job may not write.
shared-fs-usage:
  - persistence
  - input-output
  - software-deployment
  - software-deployment-cache
  - sources
  - storage-local-copies
