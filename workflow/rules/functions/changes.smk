# How Snakemake learns that a step must run again, and what a run will cost. See docs/workflow.md.

import atexit

from startover.runs import cost, showing
from startover.runs.steps import Plan, Step

# Each rule has this file among its inputs. It is newer than any output, and so makes a step run
# again, unless it is marked as ancient. Snakemake then runs all that follows, too.
CHANGES = f"{paths.CACHE}/changes"
if not project.inherited:
    with stop_on_mistake(), atomic(Path(CHANGES)) as temporary:
        temporary.write_text(f"{time.time_ns()}\n")

STAGES = {}  # of the rules that leave a record


def changes(name, rule=None):
    """For `input`: runs the stage `name` again if its record is not what its `rule` wants."""
    STAGES[rule or name] = name

    def changes_of_step(wildcards):
        if project.inherited:
            return ancient(CHANGES)
        step = step_of(rule or name, tuple(sorted(wildcards.items())))
        with stop_on_mistake():
            outdated = is_outdated(step)
        absent = step.facts and project.must_download(step.facts.name)  # in a dry run
        download = [rules.download.output[0].format(**wildcards)] if absent else []
        return [changes_if(outdated, step.outputs), *download]

    return changes_of_step


def changes_if(outdated, outputs=()):
    if not outdated or project.inherited:
        return ancient(CHANGES)
    records.make_older(map(Path, outputs), than=Path(CHANGES))
    return CHANGES


def is_outdated(step):
    outdated = plan.is_outdated(step, accepting=workflow.touch) or step in forced_steps()
    for name in {each.facts.name for each in plan.accepted if each.facts}:
        showing.note_accepted(name)
    plan.accepted.clear()
    if outdated and step.stage == "bank":
        project.plan_bank(step.facts, places.parse(str(step.outputs[0])).crops)
    return outdated


@cache
def forced_steps():
    """Forcing a shown file means the step that makes it, and not just its link."""
    asked = workflow.dag_settings
    files = [*asked.forcerun, *(asked.targets if asked.forcetargets else ())]
    return set(map(maker, map(publisher.original, filter(is_shown_path, files))))


class Wildcards(dict):
    __getattr__ = dict.__getitem__


@cache
def step_of(rule_name, pairs):
    made, wildcards = getattr(rules, rule_name), Wildcards(pairs)
    items = (item for key, item in made.input.items() if key != "changes")
    inputs = flatten(
        [item(wildcards) if callable(item) else item.format(**wildcards) for item in items]
    )
    with stop_on_mistake():
        return Step(
            STAGES[rule_name],
            Path(made.log[0].format(**wildcards)),
            [Path(output.format(**wildcards)) for output in made.output],
            list(inputs),
            json.loads(made.params.settings(wildcards)),
            dataset(wildcards) if "dataset" in wildcards else None,
        )


@cache
def maker(file):
    """The step that makes a stored file. Of two rules that can, the later one does."""
    for name in reversed(STAGES):
        if (made := getattr(rules, name).rule).is_producer(file):
            return step_of(name, tuple(sorted(made.get_wildcards(file).items())))


plan = Plan(maker)


def say_cost():
    if workflow.touch:
        log.warning("The jobs below do not run. A later run makes those that were not accepted.")
    elif text := cost.describe(project, plan.to_run()):
        log.info(text)


atexit.register(lambda: workflow.dryrun and not MISTAKES and say_cost())


onstart:
    say_cost()
    asked = workflow.dag_settings
    forcing = asked.forceall or asked.forcerun or asked.forcetargets
    plan.release_spares() if forcing else plan.keep_spares()


onsuccess:
    plan.release_spares()
