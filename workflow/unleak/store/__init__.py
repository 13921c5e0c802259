"""What lies on disk: records, paths, atomic files and locks."""
