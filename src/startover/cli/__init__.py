"""The `startover` command, for people who never meet Snakemake."""
