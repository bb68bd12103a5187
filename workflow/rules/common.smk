# The bridge between the rules and the plan (src/startover/plan). See docs/workflow.md.

import os
import shlex
import sys
from functools import partial
from pathlib import Path

from snakemake.settings.enums import RerunTrigger
from snakemake_interface_executor_plugins.settings import DeploymentMethod

ROOT = Path(str(workflow.current_basedir)).resolve().parents[1]
sys.path.insert(0, str(ROOT / "src"))

from startover.errors import UserError
from startover.plan import resources as needs
from startover.plan.data import banks_folder
from startover.plan.project import Project
from startover.plan.state import gaps, outdated, required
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
    # Cluster jobs parse the workflow again. They inherit the plan, not the edited files.
    os.environ[FROZEN_PLAN] = project.freeze()
    # A step's folder is named after its settings, data and code, so Snakemake's own records of
    # these could only cause needless work. Outputs are atomic: a killed job simply runs again.
    workflow.dag_settings.rerun_triggers = frozenset({RerunTrigger.MTIME})
    workflow.dag_settings.force_incomplete = True
    return answer


if workflow.is_main_process:
    project = plainly(Project, config, ".snakemake/startover")
else:
    project = Project.thaw(os.environ[FROZEN_PLAN])

IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
ENVIRONMENT = str(ROOT / "envs" / ("cpu.yaml" if project.settings.device == "cpu" else "gpu.yaml"))
PLACES = {
    "backbone": "results/_backbones/{place}",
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


def inputs(stage):
    return lambda wildcards: [
        ancient(str(file)) if file.step.stage in SUPPLIES else str(file)
        for file in required(step_of(stage, wildcards))
    ]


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
minutes = partial(resource, needs.minutes)


def cores(stage):
    return lambda wildcards: needs.threads(stage, ask(project.data, wildcards.dataset))


def gpus(stage):
    return lambda wildcards: needs.gpus(stage, ask(project.data, wildcards.dataset))


def published_inputs(wildcards):
    """The configured results, and whatever was deleted on the way to them.

    File times cannot tell that a fixed path shows another gamma's result; its content can.
    """
    shown = ask(project.published, wildcards.dataset, wildcards.file)
    sources = [source for source in shown.values() if source]
    deleted = gaps(*{source.step for source in sources})
    if deleted or outdated(shown):
        workflow.dag.forcefiles.add(f"results/{wildcards.dataset}/{wildcards.file}")
    return [*map(str, sources), *deleted]


def publish_command(wildcards):
    shown = ask(project.published, wildcards.dataset, wildcards.file)
    words = [word for path, source in shown.items() for word in (path, str(source or ""))]
    return python("startover.publish", words)
