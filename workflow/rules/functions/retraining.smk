# The input functions of ../retraining.smk.


def best_rounds_model(wildcards):
    """The paper's Figure 2 retrains from every round. One of those is this very training."""
    best = path(rules.retrain.output.model, wildcards, {"from_round": None})
    return [best] if dataset(wildcards).from_round else []
