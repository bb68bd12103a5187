# How a rule runs its stage. See docs/workflow.md.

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

from startover.digests import code_digest
from startover.errors import UserError, suggest
from startover.io.files import atomic, digest, write_json
from startover.runs import axes, paths, places, records
from startover.runs import resources as estimates
from startover.runs.project import Project
from startover.runs.publishing import TRAINED, WITH_MODEL, Publisher, files_of, is_shown_path
from startover.runtime.progress import log, log_to

MISTAKES = []


@contextmanager
def stop_on_mistake():
    """A user's mistake ends the run with its message alone."""
    try:
        yield
    except UserError as error:
        MISTAKES.append(error)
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
def wait_for_download(name):
    """A dry run plans with the benchmark's published sizes, as does the parsing of the rules."""
    if project.must_download(name) and workflow.dag_settings and not workflow.dryrun:
        checkpoints.download.get(dataset=name)


@stop_on_mistake()
def dataset(wildcards, **changes):
    """The facts of the job's dataset, under the settings that the job's path names."""
    wait_for_download(wildcards["dataset"])
    segments = dict(part.split("-", 1) for part in wildcards.get("variant", "").split("/")[1:])
    of_images = "variant" not in wildcards.keys() or "crops" in wildcards.keys()
    return project.of_step(wildcards["dataset"], segments, changes, of_images=of_images)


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


def stage(name, *names, out=None, **computed):
    """For `params`: the command of src/startover/stages/{name}.py.

    Further values, such as the device, reach the stage but decide no result. Snakemake does not
    track a function that takes `output`, so a change of these runs nothing again.
    """

    def command(wildcards, output):
        files = [Path(file) for file in output]
        context = {"code": code_digest(name), "makes": [file.name for file in files]}
        context |= values(wildcards, names, computed)
        words = ["sh", ROOT / "workflow/stage.sh", name, "--context", json.dumps(context)]
        folder = str(out).format(**wildcards) if out else files[0].parent
        return shlex.join(map(str, [*words, "--out", folder]))

    return command


def described(content):
    """For `stage`: a file that holds what would be too long for a command line."""
    file = Path(paths.CACHE, "described", f"{digest(content)}.json")
    if workflow.dag_settings and not workflow.dryrun and not file.exists():
        with stop_on_mistake():
            write_json(file, content)
    return str(file)


def memory(megabytes):
    """For `resources`: what the function gives for the dataset, and more at each attempt."""
    return lambda wildcards, attempt: attempt * math.ceil(megabytes(dataset(wildcards)))


def minutes(estimate, steps=lambda facts: 1, start=10):
    """`steps` is how many such steps share an allocation, whose time is the sum of theirs."""

    def runtime(wildcards, attempt):
        facts = dataset(wildcards)
        most = max(1, facts.max_job_minutes // steps(facts))
        return min(attempt * (start + math.ceil(estimate(facts))), most)

    return runtime
