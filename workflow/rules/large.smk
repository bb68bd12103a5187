# These steps take seconds, and run on the login node. From 20,000 images on, a copy of the rule
# sends them to the queue. With live views, so it does with those that compute features.

LARGE = any_of(project.large)
LARGE_OR_LIVE = rf"{LARGE}|(?=.*/views-live/)[\w.-]+"
ON_A_GPU = {
    "mem_mb": memory(estimates.network_megabytes),
    "runtime": minutes(lambda facts: estimates.network_minutes(facts, 2)),
    "gpu": 1,
}


localrules:
    images,
    test_images,
    pretrained,
    mix,
    features,
    predict,
    cluster,
    validate,
    classify,
    report,


ruleorder: images_job > images
ruleorder: embeddings > pretrained_job > pretrained
ruleorder: mix_job > mix
ruleorder: features_job > features
ruleorder: predict_job > predict
ruleorder: cluster_job > cluster
ruleorder: validate_job > validate
ruleorder: classify_job > classify
ruleorder: report_job > report


use rule images as images_job with:
    wildcard_constraints:
        dataset=LARGE,
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(lambda facts: facts.size / 5000),


use rule pretrained as pretrained_job with:
    wildcard_constraints:
        dataset=LARGE_OR_LIVE,
        averaged="(?:/averaged)?",
    threads: 8
    resources:
        **ON_A_GPU,
    params:
        stage=stage("features", "source", "device"),
        settings=rules.pretrained.params.settings,


use rule mix as mix_job with:
    wildcard_constraints:
        dataset=LARGE_OR_LIVE,
    threads: 8
    resources:
        **ON_A_GPU,
    params:
        stage=stage("mix", "source", "device"),
        settings=rules.mix.params.settings,


use rule features as features_job with:
    wildcard_constraints:
        dataset=LARGE_OR_LIVE,
        method=TRAINED,
    threads: 8
    resources:
        **ON_A_GPU,
    params:
        stage=stage("features", "source", "device"),
        settings=rules.features.params.settings,


use rule classify as classify_job with:
    wildcard_constraints:
        dataset=LARGE_OR_LIVE,
    threads: 8
    resources:
        **ON_A_GPU,
    params:
        stage=stage("classify", "location", "source", "device"),
        settings=rules.classify.params.settings,


use rule predict as predict_job with:
    wildcard_constraints:
        dataset=LARGE,
        method="simgcd(?:_sel|_all)?",
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(lambda facts: facts.size / 50_000),


use rule cluster as cluster_job with:
    wildcard_constraints:
        dataset=LARGE,
        method="kmeans|gcd(?:_sel|_all)?",
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(lambda facts: facts.size / 2000),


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
