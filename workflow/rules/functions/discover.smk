# The input functions of ../discover.smk.


def discover_file(name, wildcards, number, **seed):
    """Of the grouping after this many rounds."""
    step = rules.adapt if number else rules.group
    return path(step.output[name], wildcards, round=number, **seed)


def of_last_round(*names):
    """Without rounds, the features and the block are the pretrained ones."""

    def files(wildcards):
        rounds = dataset(wildcards).discover_rounds
        untrained = {} if rounds else {"features": AVERAGED, "model": pretrained_block}
        return [
            (
                untrained[name](wildcards)
                if name in untrained
                else discover_file(name, wildcards, rounds)
            )
            for name in names
        ]

    return files
