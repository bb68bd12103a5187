# These steps take seconds on small data, and run on the login node. Where the plan expects them to
# be long, their folders' keys begin with job-, and a copy of the rule sends them to the queue.

JOB_KEY = r"job-[0-9a-f]{12}"


localrules:
    images,
    features,
    predict,
    score,
    validate,
    report,


use rule images as images_job with:
    wildcard_constraints:
        key=JOB_KEY,


use rule features as features_job with:
    wildcard_constraints:
        key=JOB_KEY,


use rule predict as predict_job with:
    wildcard_constraints:
        key=JOB_KEY,


use rule score as score_job with:
    wildcard_constraints:
        key=JOB_KEY,


use rule validate as validate_job with:
    wildcard_constraints:
        key=JOB_KEY,


use rule report as report_job with:
    wildcard_constraints:
        key=JOB_KEY,
