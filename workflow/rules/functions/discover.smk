# The input functions of ../discover.smk.


def discover_file(name, wildcards, number, **seed):
    """Of the grouping after this many rounds."""
    step = rules.adapt if number else rules.group
    return path(step.output[name], wildcards, round=number, **seed)


def discover_features(wildcards, number, **seed):
    return discover_file("features", wildcards, number, **seed) if number else AVERAGED(wildcards)
