# The bridge between the rules and the plan (src/startover/plan). See docs/workflow.md.

import os
import shlex
import sys
from functools import cache, partial
from pathlib import Path

from snakemake_interface_executor_plugins.settings import DeploymentMethod

ROOT = Path(str(workflow.current_basedir)).resolve().parents[1]
sys.path.insert(0, str(ROOT / "src"))

from startover.errors import UserError
from startover.plan import resources as needs
from startover.plan.data import banks_folder
from startover.plan.experiments import EXPERIMENTS, PAPER
from startover.plan.project import Project
from startover.plan.state import finished, outdated, required
from startover.plan.step import OUTPUTS, RECORD, SUPPLIES

FROZEN_PLAN = "STARTOVER_PLAN"


def plainly(function, *arguments):
    """Call it, and let a user's mistake end the run with its message alone."""
    try:
        return function(*arguments)
    except UserError as error:
        sys.exit(f"Error: {error}")


def ask(question, *arguments):
    """Put a question to the plan, while Snakemake builds its graph of jobs."""
    answer = plainly(question, *arguments)
    if workflow.is_main_process:
        while project.notes:
            print(project.notes.pop(0), file=sys.stderr)
        # Cluster jobs parse the workflow again. They inherit the plan, not the edited files.
        os.environ[FROZEN_PLAN] = project.freeze()
    # The plan alone says what is finished. Snakemake's own records could only cause needless work.
    workflow.dag_settings.rerun_triggers = frozenset()
    workflow.dag.ignore_incomplete = True
    return answer


if workflow.is_main_process:
    project = plainly(Project, config, ".snakemake/startover")
else:
    project = Project.thaw(os.environ[FROZEN_PLAN])

IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
ENVIRONMENT = str(ROOT / "envs" / ("cpu.yaml" if project.settings.device == "cpu" else "gpu.yaml"))
PLACES = {
    "backbone": "results/_backbones/{place}",
    "tabulate": f"results/{PAPER}/steps/{{place}}",
    "bank": os.path.join(banks_folder(project.settings), "_receipts/{dataset}/{place}"),
}


wildcard_constraints:
    dataset=r"[^/_][^/]*",
    key=r"[0-9a-f]{12}",


def folder(stage):
    return "{}/{}-{{key}}".format(PLACES.get(stage, "results/{dataset}/steps/{place}"), stage)


def outputs(stage):
    return [os.path.join(folder(stage), name) for name in (*OUTPUTS[stage], RECORD)]


def log_file(stage):
    return os.path.join(folder(stage), "log.txt")


def step_of(stage, wildcards):
    return ask(project.step, wildcards.get("dataset"), folder(stage).format(**wildcards))


def files_for(files, settled):
    """A settled job's inputs are ancient, so that file times start nothing.

    Snakemake skips all that follows an ancient input of a job that it runs, even if forced.
    So the others' inputs are not ancient, nor those that the user may be forcing.
    """
    return [
        ancient(str(file)) if settled and not may_be_forced(file.step.stage) else str(file)
        for file in files
    ]


def may_be_forced(stage):
    if stage in SUPPLIES:
        return not workflow.dag.forcerules.isdisjoint(rules_of(stage))
    return bool(workflow.dag.forcerules or workflow.dag_settings.forcerun)


@cache
def rules_of(stage):
    """Whatever a workflow that uses this one as a module has named them."""
    logs = {each: Path(*each.log[:1]) for each in workflow.rules}
    return [each for each, log in logs.items() if log.parent.name.startswith(f"{stage}-")]


def step_inputs(stage, wildcards):
    step = step_of(stage, wildcards)
    if workflow.is_main_process and (stage == "download" or not finished(step)):
        workflow.dag.forcefiles.add(step.record)
        if stage == "bank":
            ask(project.plan_bank, wildcards.dataset)
    return files_for(required(step), finished(step))


def inputs(stage):
    return lambda wildcards: step_inputs(stage, wildcards)


def python(module, arguments):
    interpreter = "python" if IN_CONDA else sys.executable
    return shlex.join(["env", f"PYTHONPATH={ROOT / 'src'}", interpreter, "-m", module, *arguments])


def command(stage):
    return lambda wildcards: python("startover.stages", step_of(stage, wildcards).arguments())


def resource(estimate, stage):
    return lambda wildcards, attempt: attempt * estimate(
        stage, ask(project.data, wildcards.dataset)
    )


memory = partial(resource, needs.memory_mb)


def minutes(stage):
    wanted = resource(needs.minutes, stage)
    return lambda wildcards, attempt: min(
        wanted(wildcards, attempt), project.settings.max_job_minutes
    )


def cores(stage):
    return lambda wildcards: needs.threads(stage, ask(project.data, wildcards.dataset))


def gpus(stage):
    return lambda wildcards: needs.gpus(stage, ask(project.data, wildcards.dataset))


def published_inputs(wildcards):
    """File times cannot tell that a fixed path shows another gamma's result; its content can."""
    target = f"results/{wildcards.dataset}/{wildcards.file}"
    for step in ask(project.downloads, wildcards.dataset, wildcards.file):
        workflow.dag.forcefiles.add(target)
        checkpoints.download.get(dataset=step.context["layout"], place="data", key=step.key)
    shown = ask(project.published, wildcards.dataset, wildcards.file)
    if renew := outdated(shown):
        workflow.dag.forcefiles.add(target)
    return files_for(filter(None, shown.values()), not renew)


def publish_command(wildcards):
    if ask(project.downloads, wildcards.dataset, wildcards.file):
        return "false"  # Snakemake asks again after the download
    shown = ask(project.published, wildcards.dataset, wildcards.file)
    words = [word for path, source in shown.items() for word in (path, str(source or ""))]
    return python("startover.publish", words)
