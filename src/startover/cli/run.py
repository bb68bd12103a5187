"""`startover run` and `startover demo`."""

import os
import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path
from typing import Any

import yaml

from startover.cli import presets
from startover.cli.driver import LOCK, Driver, driving
from startover.cli.folder import CORRECTIONS, PREDICTIONS, SETTINGS, RunFolder, among_images
from startover.cli.summary import summarise
from startover.clustering.doubt import doubtful
from startover.datasets import table, tree
from startover.errors import UserError
from startover.io.files import duplicate, read_json, writing
from startover.io.tables import read_table, write_csv, write_table
from startover.runs.facts import Facts
from startover.runs.installation import WORKFLOW_ROOT
from startover.runs.project import Project
from startover.runs.settings import PAPER_SETTINGS, check_settings, lower_keys
from startover.runtime import gpus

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
    images = _listed_images(path)
    folder = RunFolder(_out_folder(path, out, images, options["hide"] is not None))
    name = (
        re.sub(r"[^\w.-]+", "-", path.name if path.is_dir() else path.stem).strip("-_.") or "photos"
    )
    changes = _changes(config) | ({"method": method} if method else {})
    settings = _settings(folder, path, name, len(images), changes, options)
    name = next(iter(settings["datasets"]))
    if check_settings(settings).method == "discover" and (idle := PAPER_SETTINGS & set(changes)):
        print(f"discover does not use {', '.join(sorted(idle))}; --method simgcd_sel does.")
    with driving(folder.path, folder.path / SETTINGS, cores) as driver, chdir(folder.path):
        if not (corrections := folder.path / CORRECTIONS).exists():
            corrections.write_text("path,label\n", encoding="utf-8")
        facts = _announce(Project(settings), name, path)
        folder.save_settings(settings)
        result = _compute(driver, facts)
        print(f"\n{summarise(result, files=False)}")
    print(f"Open {folder.path / 'report.html'}\nEvery image's class is in {PREDICTIONS} beside it.")
    if options["hide"] is None:
        typed = shlex.quote(os.path.relpath(folder.path))
        print(f"Next: startover export {typed}, or startover name {typed} CLUSTER NAME.")


def _listed_images(path: Path) -> list[str]:
    if not path.exists():
        raise UserError(f"There is no folder or file {path}.")
    found = (
        tree.find_images(path)[0] if path.is_dir() else [e.path for e in table.read(path).entries]
    )
    if not found:
        raise UserError(f"{path} holds no images.")
    return found


def _out_folder(path: Path, out: Path | None, images: list[str], hiding: bool) -> Path:
    """By default in the current directory, or in the nearest one above it that holds no images."""
    name = f"{path.name if path.is_dir() else path.stem}-{'benchmark' if hiding else 'startover'}"
    choices = [out] if out else [place / name for place in (Path.cwd(), *Path.cwd().parents)]
    chosen = next((each for each in choices if not among_images(each, path, images)), None)
    if not chosen:
        raise UserError(f"{choices[0]} lies among your images. Name a folder elsewhere with --out.")
    with writing(chosen):
        foreign = chosen.exists() and os.listdir(chosen) and not RunFolder(chosen).dataset()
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
    settings, earlier = folder.settings(), folder.dataset()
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
    name = next(iter(settings.get("datasets", [name])))
    return settings | changes | {"datasets": {name: dataset}}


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


def _compute(driver: Driver, facts: Facts) -> Path:
    """A rough grouping first, which also settles the number of classes; then the real one."""
    results, classes = Path("results", facts.name), facts.dataset.classes
    rough = [] if Path("model.safetensors").exists() else [f"{results}/kmeans/report.html"]
    if first := rough + [f"{results}/count.json"] * (classes == "auto"):
        driver.make(*first)  # these need only the centre crops
    if rough:
        _present(results / "kmeans")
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
    _present(result)
    return result


def _present(result: Path) -> None:
    """Put a method's first seed at the top of the folder."""
    predictions = read_table(result / "predictions.parquet")
    predictions = predictions[predictions["seed"] == predictions["seed"].min()].drop(columns="seed")
    manifest = read_table(result.parent / "manifest.parquet")
    table = predictions.merge(manifest[["id", "split"]])
    unsure = doubtful(table[table["split"] == "unlabelled"])
    table["doubtful"] = unsure.reindex(table.index, fill_value=False)
    write_table(Path("predictions.parquet"), table)
    write_csv(Path(PREDICTIONS), table.round(4))
    write_csv(Path("unreadable.csv"), read_table(result.parent / "unreadable.parquet"))
    for name in "report.html", "model.safetensors":
        if (result / name).exists():
            duplicate(result / name, Path(name))
