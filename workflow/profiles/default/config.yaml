# Snakemake applies this to every run, through the link `profiles` beside the Snakefile.

scheduler: greedy  # The default needs a solver whose bundled program may not run on Apple silicon.
