"""The record of a job that has started, and not ended well."""

from unleak.storage.records import Record


class Attempt(Record):
    host: str
    slurm_job: str | None
    failure: str | None = None
    """The error that ended it. A job that a signal ends leaves none."""
