"""Where jobs and runs keep track of their work under the results folder."""

from unleak.study.paths import STORE

RUNS = STORE / "runs"
CACHE = STORE / "cache"
GPU_CLAIMS = CACHE / "gpus"
SHARED_JOBS = CACHE / "share_gpu"

# In an artefact's folder.
LOG = "job.log"
EARLY = "early"
CURVES = "tensorboard"

# The same, until it is finished.
ATTEMPT = "attempt.json"
PROGRESS = "progress.json"
CHECKPOINT = "checkpoint"
SHARED_LOG = "shared.log"
