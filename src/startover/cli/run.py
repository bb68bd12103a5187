"""`startover run` and `startover demo`."""

import os
import re
import shlex
import shutil
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from startover.cli import edits, presets
from startover.cli.driver import LOCK, Driver, driving
from startover.cli.folder import CORRECTIONS, PREDICTIONS, SETTINGS, RunFolder, among_images
from startover.cli.result import Result
from startover.cli.summary import summarise
from startover.datasets import table, tree
from startover.datasets.classes import Choices
from startover.datasets.survey import load
from startover.errors import UserError
from startover.io.files import read_json, write_json, writing
from startover.runs.facts import Facts
from startover.runs.installation import WORKFLOW_ROOT
from startover.runs.paths import cluster_memory
from startover.runs.project import Project
from startover.runs.settings import (
    PAPER_SETTINGS,
    DatasetSettings,
    Settings,
    check_settings,
    lower_keys,
)
from startover.runtime import gpus
from startover.runtime.locks import waiting_for

GPU_SPEED = 2e13  # operations a second: a guess at a modest one


def demo() -> None:
    result = "results/digits/simgcd_sel"
    print("Sorting 1,797 handwritten digits, of which 0 to 4 are known. It takes a few minutes.")
    with driving(Path.cwd(), WORKFLOW_ROOT / "workflow/demo.yaml", None) as driver:
        driver.make(f"{result}/report.html")
    print(f"\n{summarise(Path(result))}\nOpen {Path(result, 'report.html').absolute()}")


def run(
    path: Path,
    out: Path | None,
    cores: int | None,
    config: list[str],
    method: str | None,
    **options: Any,
) -> None:
    """`options` are the dataset's settings. Those left out, but for `hide`, stay as they were."""
    path = Path(os.path.abspath(path.expanduser()))
    changes = _changes(config) | ({"method": method} if method else {})
    own = DatasetSettings.model_fields.keys() - Settings.model_fields.keys()
    options |= {key: changes.pop(key) for key in own & changes.keys()}
    if not path.exists():
        raise UserError(f"There is no folder or file {path}.")
    hiding, stem = options["hide"] is not None, path.name if path.is_dir() else path.stem
    usual = f"{stem}-{'benchmark' if hiding else 'startover'}"
    images = _listed_images(path, RunFolder(out or Path(usual)).dataset()[1], options)
    folder = RunFolder(_out_folder(path, out, images, usual))
    name = folder.dataset()[0] or re.sub(r"[^\w.-]+", "-", stem).strip("-_.") or "photos"
    settings = _settings(folder, path, name, len(images), changes, options)
    if check_settings(settings).method == "discover" and (idle := PAPER_SETTINGS & set(changes)):
        print(f"discover does not use {', '.join(sorted(idle))}; --method simgcd_sel does.")
    with driving(folder.path, folder.path / SETTINGS, cores) as driver, chdir(folder.path):
        shown = Result(folder.path)
        with waiting_for(folder.path / edits.LOCK):
            edits.take_up_edits(shown)
            if not (folder.path / CORRECTIONS).exists():
                shown.save_rows([])
        facts = _announce(Project(settings), name, path)
        folder.save_settings(settings)
        if not Path(cluster_memory(name)).exists():
            write_json(Path(cluster_memory(name)), {})
        result = _compute(driver, facts, partial(_present, shown, facts))
        print(f"\n{summarise(result, files=False)}")
    print(f"Open {folder.path / 'report.html'}\nEvery image's class is in {PREDICTIONS} beside it.")
    if options["hide"] is None:
        typed = shlex.quote(os.path.relpath(folder.path))
        print(f"Next: startover export {typed}, or startover name {typed} CLUSTER NAME.")


def _listed_images(path: Path, earlier: dict[str, Any], options: dict[str, Any]) -> list[str]:
    if path.is_dir():
        found = tree.find_images(path)[0]
    else:
        keys = ("unlabelled", "literal", "columns")
        typed = {key: options.get(key) or earlier.get(key) for key in keys} | {"layout": "table"}
        checked = check_settings({"datasets": {"photos": typed}}).datasets["photos"]
        choices = Choices(checked.unlabelled or (), checked.literal or (), checked.columns or ())
        found = [entry.path for entry in table.read(path, choices).entries]
    if not found:
        raise UserError(f"{path} holds no images.")
    return found


def _out_folder(path: Path, out: Path | None, images: list[str], name: str) -> Path:
    """By default in the current directory, or in the nearest one above it that holds no images."""
    choices = [out] if out else [place / name for place in (Path.cwd(), *Path.cwd().parents)]
    chosen = next((each for each in choices if not among_images(each, path, images)), None)
    if not chosen:
        raise UserError(f"{choices[0]} lies among your images. Name a folder elsewhere with --out.")
    with writing(chosen):
        foreign = chosen.exists() and os.listdir(chosen) and not RunFolder(chosen).dataset()[1]
    if foreign and not (chosen / LOCK).exists():
        raise UserError(f"{chosen} holds other files. Name a new or empty folder with --out.")
    return chosen.resolve()


def _settings(
    folder: RunFolder,
    path: Path,
    name: str,
    images: int,
    changes: dict[str, Any],
    options: dict[str, Any],
) -> dict[str, Any]:
    """A folder keeps its first run's choices, so that its bank stays of use."""
    settings, earlier = folder.settings(), folder.dataset()[1]
    if not settings:
        place = next(each for each in (folder.path, *folder.path.parents) if each.exists())
        gpu = _has_gpu(changes.get("device"))
        settings = presets.choose(images, gpu=gpu, free_bytes=shutil.disk_usage(place).free)
        if not gpu and "backbone" not in changes:
            print("There is no GPU, so a lighter backbone, size and number of views are used.")
    elif earlier.get("path") != str(path) and os.path.exists(earlier.get("path", "")):
        raise UserError(f"{folder.path} has the results for {earlier['path']}. Name another --out.")
    earlier.pop("hide", None)  # a later run must not go on ignoring labels unasked
    dataset = {"classes": "auto", **earlier, "layout": "folders" if path.is_dir() else "table"}
    dataset |= {"path": str(path), "corrections": CORRECTIONS}
    dataset |= {key: value for key, value in options.items() if value is not None}
    dataset |= {
        key: changes[key] for key in changes.keys() & earlier.keys()
    }  # it would overrule them
    return settings | changes | {"datasets": settings.get("datasets", {}) | {name: dataset}}


def _changes(config: list[str]) -> dict[str, Any]:
    try:
        pairs = (setting.split("=", 1) for setting in config)
        return lower_keys({key: yaml.safe_load(value) for key, value in pairs})
    except (ValueError, yaml.YAMLError) as error:
        raise UserError(f"--config takes settings such as views=8, not {config}.") from error


def _has_gpu(device: str | None) -> bool:
    return gpus.expected(str(device or "auto").lower())


def _announce(project: Project, name: str, path: Path) -> Facts:
    """Check the images, and say what will be done and what it will cost."""
    print(f"Reading {path}", flush=True)
    facts = project.facts(name)
    settings, survey = facts.settings, facts.survey
    new_bytes = sum(project.plan_bank(name, crops) for crops in ("centre", "other"))
    speed = GPU_SPEED if _has_gpu(settings.device) else presets.operations_a_second()
    minutes = max(1, round(presets.expected_seconds(facts, new_bytes, speed) / 60))
    print(
        f"{survey.labelled:,} images are labelled, with {survey.old_classes:,} classes, and "
        f"{survey.unlabelled:,} are not.\n"
        f"Using {settings.method} on {settings.backbone} at {settings.image_size} pixels with "
        f"{facts.views} views; {SETTINGS} has the rest.\n"
        f"Expect about {minutes:,} minutes, less what is done already, "
        f"and {(new_bytes + presets.model_bytes(facts)) / 1e9:.1f} GB of disk.",
        flush=True,
    )
    return facts


def _compute(driver: Driver, facts: Facts, present: Callable[[Path], None]) -> Path:
    """A rough grouping first, which also settles the number of classes; then the real one."""
    results, classes = Path("results", facts.name), facts.dataset.classes
    rough = [] if Path("model.safetensors").exists() else [f"{results}/kmeans/report.html"]
    if first := rough + [f"{results}/count.json"] * (classes == "auto"):
        driver.make(*first)  # these need only the centre crops
    if rough:
        present(results / "kmeans")
        print(f"A first rough grouping is ready: {Path('report.html').absolute()}", flush=True)
    if classes == "auto":
        classes = read_json(results / "count.json")["classes"]
        print(f"There seem to be {classes} classes in all. If you know better: --classes N")
    else:
        print(f"Sorting into {classes} classes, as you said. To have them counted: --classes auto")
    method = facts.settings.method
    if classes == facts.survey.old_classes:
        print("That is only the known classes, so no new one is sought. To seek some, raise N.")
        method = "discover" if method == "discover" else "simgcd"
    result = results / method
    driver.make(f"{result}/report.html", f"{result}/model.safetensors")
    present(result)
    return result


def _present(shown: Result, facts: Facts, result: Path) -> None:
    location = {key: value for key, value in facts.location.items() if key != "corrections"}
    given = load(**location).entries
    with waiting_for(shown.folder / edits.LOCK):
        edits.take_up_edits(shown)  # those made during the run
        shown.replace(result, {entry.id: entry.label for entry in given})
        edits.tie(shown, shown.last())
