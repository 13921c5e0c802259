# Any key can also follow --config on the command line. See docs/guides/study.md.

study: demo       # a name in docs/reference/studies.md, such as paper, or the path of a study file
results: results  # the store, and one folder for each study
mirror: null      # a folder laid out as <data set>/<file>, used in place of downloads
device: auto      # auto, cpu or cuda
jobs_per_gpu: 4   # on this machine; the others wait their turn
checkpoint_minutes: 10  # the most training that a killed job has to repeat

# For `snakemake --profile slurm`. See docs/guides/cluster.md.
slurm:
  account: null        # null: the cluster's default
  partition: null
  gpu_partition: null  # for jobs with a GPU; null: the same as partition
  gpu_model: null      # such as a100; null: any
  gpu_option: gpus     # ask with --gpus; gres: with --gres=gpu
  models_per_gpu: 1    # small models that train side by side on one GPU
  max_hours: 24        # a job's time and memory double on each retry, up to these limits
  max_memory_gb: 64

# For all figures, or under a figure's name for that one. See docs/guides/figures.md.
# figures:
#   width: 3.2
#   tradeoff: {width: 6.5, regularizers: [none, w, sd]}

# These lists narrow or replace an axis of the study:
# tasks: [person-era]
# encoders: [gru]
# regularizers: [none, w, sd]
# weights: [0.1, 1]
# seeds: [0, 1, 2]
