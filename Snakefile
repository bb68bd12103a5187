# startover: generalized category discovery. Ask for results/{dataset}/{method}/acc.json.

from snakemake.utils import min_version

min_version("9.27")


configfile: f"{workflow.current_basedir}/config.yaml"


include: "workflow/rules/common.smk"


rule all:
    input:
        "results/cub/simgcd_sel/acc.json",


include: "workflow/rules/data.smk"  # backbone, download, images, manifest, truth, bank
include: "workflow/rules/training.smk"  # baseline, features, predict, retrain
include: "workflow/rules/clustering.smk"  # count, cluster, adopt
include: "workflow/rules/selection.smk"  # score, select, round, validate, choose, sample
include: "workflow/rules/discover.smk"  # group, adapt
include: "workflow/rules/results.smk"  # collect, collect_rounds, evaluate, report, pack, publish
include: "workflow/rules/jobs.smk"  # the short steps again, for large data
include: "workflow/rules/paper.smk"  # time_search, tabulate, table1 to table7, figure2
