# Snakemake reads this in every run, through the link `profiles` beside the Snakefile.
ignore-incomplete: true  # a step's own record tells whether it ended, also if Snakemake was killed
