# These steps take seconds, and run on the login node. From 20,000 images on, a copy of the rule
# sends them to the queue. Features are long with live views too.


LIVE = [
    n for n, d in project.settings.datasets.items() if (d.views or project.settings.views) == "live"
]
LARGE = any_of(project.large)


localrules:
    images,
    features,
    predict,
    score,
    validate,
    report,


ruleorder: images_job > images
ruleorder: predict_job > predict
ruleorder: score_job > score
ruleorder: validate_job > validate
ruleorder: report_job > report


use rule images as images_job with:
    wildcard_constraints:
        dataset=LARGE,
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(lambda facts: facts.size / 5000),


use rule features as features_job with:
    wildcard_constraints:
        dataset=any_of(project.large + LIVE),
        model=MODELS,
    threads: 8
    resources:
        mem_mb=memory(estimates.network_megabytes),
        runtime=minutes(lambda facts: estimates.network_minutes(facts, 2)),
        gpu=1,
    params:
        stage=stage("features", "source", "device"),
        settings=rules.features.params.settings,


use rule predict as predict_job with:
    wildcard_constraints:
        dataset=LARGE,
        method="simgcd(?:_sel|_all)?",
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(lambda facts: facts.size / 50_000),


use rule score as score_job with:
    wildcard_constraints:
        dataset=LARGE,
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(estimates.search_minutes),
        gpu=1,
    params:
        stage=stage("score", "device"),
        settings=rules.score.params.settings,


use rule validate as validate_job with:
    wildcard_constraints:
        dataset=LARGE,
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(lambda facts: facts.size / 50_000),


use rule report as report_job with:
    wildcard_constraints:
        dataset=LARGE,
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(lambda facts: facts.size / 50_000),
