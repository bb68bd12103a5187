"""Kill the workflow at random moments inside its steps, and compare with an undisturbed run.

python -m tests.kills 50
"""

import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from pandas.testing import assert_frame_equal

from tests.workspace import JOB, TINY, Workspace

# Shares of a step's time. It begins with imports, and a late kill comes just after its end.
EARLY, LATE = 0.4, 1.15


def records(work):
    """Of the steps that have ended. Copying to the fixed paths is no step that needs to be kept."""
    texts = {
        str(p.relative_to(work.folder)): p.read_text() for p in work.folder.rglob("logs/*.json")
    }
    return {name: text for name, text in texts.items() if '"id"' in text and "publish" not in name}


def moments(reference, stages, seed):
    """For each of these stages a kill in one of its steps, at some seconds after its start."""
    rng, seconds, plan = random.Random(seed), {}, {}
    for record in map(json.loads, records(reference).values()):
        seconds.setdefault(record["stage"], []).append(record["seconds"])
    for stage in stages:
        length = min(seconds.get(stage, [0.3]))
        plan.setdefault(stage, []).append(length * rng.uniform(EARLY, LATE))
    return {stage: sorted(delays, reverse=True) for stage, delays in plan.items()}


def run_until_killed(command, plan):
    """The stage that was hit, or None if the run came to its end."""
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        output = []
        for line in run.stderr:
            output.append(line)
            started = re.match(JOB, line)
            if started and plan.get(started[1]):
                time.sleep(plan[started[1]].pop())
                os.killpg(run.pid, signal.SIGKILL)
                return started[1]
    assert run.returncode == 0, "".join(output)
    return None


def survive(reference, work, targets, plan):
    """Run with the planned kills until all is made. No finished step may ever run again."""
    command = work.command(targets[0], more=[f"results/{target}" for target in targets[1:]])
    hit, finished = Counter(), {}
    while True:
        stage = run_until_killed(command, plan)
        assert finished.items() <= records(work).items()
        finished = records(work)
        if not stage:
            break
        hit[stage] += 1
        subprocess.run([*command, "--unlock"], check=True, capture_output=True)
    for path in reference.folder.glob("results/tiny/*/*.parquet"):
        if path.stem != "steps":
            tables = (each.table(path.stem, path.parent.name) for each in (work, reference))
            found, expected = (table.drop(columns="path", errors="ignore") for table in tables)
            assert_frame_equal(found, expected, check_exact=True)
    return hit


def main(count):
    os.environ["OMP_NUM_THREADS"] = "1"
    methods = ("simgcd_sel", "simgcd_all", "gcd")
    targets = [f"tiny/{method}/acc.json" for method in methods]
    targets += ["tiny/own/acc.json", "tiny/count.json", "_paper/table7.md"]
    with tempfile.TemporaryDirectory() as folder:
        reference, work = (Workspace(Path(folder, name)).populate() for name in "ab")
        for each in reference, work:
            tiny = TINY["datasets"]["tiny"] | {"baselines": {"own": each.write_baseline()}}
            each.configure(datasets={"tiny": tiny}, baseline_epochs=30)
        survive(reference, reference, targets, {})
        stages = {json.loads(record)["stage"] for record in records(reference).values()}
        order = ["baseline", "round", "bank", "retrain", "features", "publish"]
        plan = moments(reference, islice(cycle([*order, *sorted(stages)]), count), seed=0)
        hit = survive(reference, work, targets, plan)
    print(f"{hit.total()} kills, the same tables, and no finished step repeated: {dict(hit)}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
