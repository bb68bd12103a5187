# How a rule runs its stage, and how Snakemake learns that it must run again. See docs/workflow.md.

import json
import math
import os
import shlex
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

ROOT = Path(str(workflow.current_basedir)).resolve().parents[2]
sys.path.insert(0, str(ROOT / "src"))

from startover.errors import UserError, suggest
from startover.io.files import atomic
from startover.runs import paths, records
from startover.runs import resources as estimates
from startover.runs.code import code_digest
from startover.runs.project import Project
from startover.runtime.progress import log, log_to


@contextmanager
def stop_on_mistake():
    """A user's mistake ends the run with its message alone."""
    try:
        yield
    except UserError as error:
        log.error(f"Error: {error}")
        sys.exit(1)


log_to(None)
with stop_on_mistake():
    project = Project.for_workflow(config)

# For workflow/stage.sh.
os.environ.update(
    STARTOVER_PYTHON=sys.executable, STARTOVER_CONDA_PREFIX=os.getenv("CONDA_PREFIX", "")
)
ENVIRONMENT = str(ROOT / "envs" / ("cpu.yaml" if project.settings.device == "cpu" else "gpu.yaml"))


@stop_on_mistake()
def dataset_named(name, **changes):
    if project.must_download(name):
        checkpoints.download.get(dataset=name)
    return project.facts(name, **changes)


def dataset(wildcards):
    """The facts of the job's dataset, under the settings that the job's path changes."""
    return dataset_named(wildcards.dataset, **changes_in_path(wildcards))


def values(wildcards, names, computed):
    """Of wildcards, settings and facts by their `names`, and of the functions `computed`."""
    found = {name: function(wildcards) for name, function in computed.items()}
    for name in names:
        if callable(name):
            found |= name(wildcards)
        elif name in ("seed", "round", "part"):
            found[name] = int(wildcards[name])
        elif name in ("baseline", "method", "table"):
            found[name] = wildcards[name]
        else:
            known = dataset(wildcards) if wildcards.get("dataset") else project.settings
            found[name] = getattr(known, name)
    return found


def settings(*names, **computed):
    """For `params`: all that decides the step's result besides its inputs, as JSON."""
    return lambda wildcards: json.dumps(values(wildcards, names, computed), sort_keys=True)


def stage(name, *names, **computed):
    """For `params`: the command of src/startover/stages/{name}.py.

    Further values, such as the device, reach the stage but decide no result. Snakemake does not
    track a function that takes `output`, so a change of these runs nothing again.
    """

    def command(wildcards, output):
        files = [Path(file) for file in output]
        context = {"code": code_digest(name), "makes": [file.name for file in files]}
        context |= values(wildcards, names, computed)
        words = ["sh", ROOT / "workflow/stage.sh", name, "--context", json.dumps(context)]
        return shlex.join(map(str, [*words, "--out", files[0].parent if files else paths.RESULTS]))

    return command


# Each rule has this file among its inputs. It is newer than any output, and so makes a step run
# again, unless it is marked as ancient. Snakemake then runs all that follows, too.
CHANGES = f"{paths.CACHE}/changes"
if not project.inherited:
    with stop_on_mistake(), atomic(Path(CHANGES)) as temporary:
        temporary.write_text(f"{time.time_ns()}\n")


def changes_if(outdated):
    return CHANGES if outdated and not project.inherited else ancient(CHANGES)


def changes(name, rule=None):
    """For `input`: runs the stage `name` again if its record is not what its `rule` wants."""

    def changes_of_step(wildcards):
        return changes_if(not project.inherited and is_outdated(name, wildcards, rule))

    return changes_of_step


def is_outdated(name, wildcards, rule=None):
    step = getattr(rules, rule or name)
    wanted = json.loads(step.params.settings(wildcards))
    inputs = [
        file
        for key, item in step.input.items()
        if key != "changes"
        for file in flatten([item(wildcards) if callable(item) else item.format(**wildcards)])
    ]
    record = records.load(Path(step.log[0].format(**wildcards)))
    reason = record and records.why_outdated(record, code_digest(name), wanted, inputs)
    if record and not reason:
        records.restore_times(record)
        return False
    if reason and reason != records.OTHER_INPUTS:
        explain(f"{name} runs again: {reason}.")
    outputs = (Path(output.format(**wildcards)) for output in step.output)
    records.make_older(outputs, than=Path(CHANGES))
    return True


@cache
def explain(text):
    log.info(text)


def memory(megabytes):
    """For `resources`: what the function gives for the dataset, and more at each attempt."""
    return lambda wildcards, attempt: attempt * math.ceil(megabytes(dataset(wildcards)))


def minutes(estimate):
    return lambda wildcards, attempt: min(
        attempt * (10 + math.ceil(estimate(dataset(wildcards)))), project.settings.max_job_minutes
    )
