# startover: generalized category discovery. Ask for results/{dataset}/{method}/acc.json.

from snakemake.utils import min_version

min_version("9.27")


configfile: f"{workflow.current_basedir}/config.yaml"


include: "workflow/rules/functions/steps.smk"  # how a rule runs its stage
include: "workflow/rules/functions/changes.smk"  # when it runs again
include: "workflow/rules/functions/paths.smk"  # where files lie


rule all:
    input:
        "results/cub/simgcd_sel/acc.json",


include: "workflow/rules/data.smk"  # from image files to their features
include: "workflow/rules/baseline.smk"  # the paper's Figure 1: train a baseline,
include: "workflow/rules/selection.smk"  # select the cleanest images of its new clusters,
include: "workflow/rules/retraining.smk"  # and start over with them
include: "workflow/rules/discover.smk"  # our own method
include: "workflow/rules/results.smk"  # all seeds together: tables, accuracy, report and model
include: "workflow/rules/paper.smk"  # the paper's tables
include: "workflow/rules/comparing.smk"  # tables of your own
include: "workflow/rules/large.smk"  # short steps that are long on large data
include: "workflow/rules/publishing.smk"  # the results of the present settings, at their paths
