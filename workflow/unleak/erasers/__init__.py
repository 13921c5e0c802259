"""Everything that is fitted on finished vectors, and the jobs that fit it."""
