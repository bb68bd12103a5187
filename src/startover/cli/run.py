"""`startover run` and `startover demo`."""

import os
import re
import shlex
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from startover.bank.shards import edited_views
from startover.cli import presets
from startover.cli.driver import LOCK, Driver, driving
from startover.cli.summary import summarise
from startover.curation.curated import Curated
from startover.curation.folder import (
    CORRECTIONS,
    OBEYED,
    PREDICTIONS,
    SETTINGS,
    RunFolder,
    among_images,
    choices_of,
)
from startover.curation.result import count_now, what_changed
from startover.datasets import embeddings, tree
from startover.datasets.boxes.formats import holds_boxes
from startover.datasets.log import Action
from startover.datasets.survey import BOXES, EMBEDDINGS, OWN_LAYOUTS, load
from startover.errors import UserError
from startover.io.files import atomic, read_json, write_json, writing
from startover.io.images import keeping
from startover.runs import cleaning, stamp
from startover.runs.facts import Facts
from startover.runs.installation import WORKFLOW_ROOT
from startover.runs.paths import CACHE, PIXELS, absolute, cluster_memory
from startover.runs.project import Project
from startover.runs.settings import (
    PAPER_SETTINGS,
    DatasetSettings,
    Settings,
    lower_keys,
)
from startover.runtime import gpus

SHOWN = ("report.html", "embeddings.parquet")
RUN_SETTINGS = f"{CACHE}/settings.json"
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
    path, started = Path(os.path.abspath(path.expanduser())), time.monotonic()
    changes = _changes(config) | ({"method": method} if method else {})
    if changes.get("weights"):
        changes["weights"] = absolute(str(changes["weights"]))
    own = DatasetSettings.model_fields.keys() - Settings.model_fields.keys()
    options |= {key: changes.pop(key) for key in own & changes.keys()}
    if not path.exists():
        raise UserError(f"There is no folder or file {path}.")
    hiding, stem = options["hide"] is not None, path.name if path.is_dir() else path.stem
    usual = f"{stem}-{'benchmark' if hiding else 'startover'}"
    earlier = RunFolder(out or Path(usual)).dataset()[1]
    images = _listed_images(path, earlier, options)
    folder = RunFolder(_out_folder(path, out, images, usual))
    name = folder.dataset()[0] or re.sub(r"[^\w.-]+", "-", stem).strip("-_.") or "photos"
    settings = _settings(folder, path, name, len(images), changes, options)
    curated, own_settings = Curated(folder.path), settings["datasets"][name]
    if curated.result.exists() and options.get("classes") is None:
        count = count_now(curated.look(), own_settings["classes"])
        if str(count) != str(own_settings["classes"]):
            print(
                f"After your corrections there are {count} classes, not {own_settings['classes']}."
            )
            own_settings["classes"] = count
    own_copy = {name: settings["datasets"][name] | {"corrections": OBEYED}}
    project = Project(settings | {"datasets": settings["datasets"] | own_copy})
    if project.settings.method == "discover" and (idle := PAPER_SETTINGS & set(changes)):
        print(f"discover does not use {', '.join(sorted(idle))}; --method simgcd_sel does.")
    with (
        driving(folder.path, folder.path / RUN_SETTINGS, cores) as driver,
        chdir(folder.path),
        keeping(Path(PIXELS, edited_views()), project.settings.image_size),
    ):
        obeyed, began = curated.begin_run()
        print(f"Reading {path}", flush=True)
        facts = project.asked(name, project.settings.method, {})
        if facts.method != "discover":
            facts.check_trainable()
        if result := stamp.current_result(facts):
            print("Nothing has changed since the last run.")
        else:
            _announce(project, facts, time.monotonic() - started)
            folder.save_settings(settings)
            with atomic(Path(RUN_SETTINGS)) as temporary:
                temporary.write_text(project.settings.model_dump_json(exclude_none=True), "utf-8")
            if began:
                with curated.holding():
                    curated.result.remember_groups(began)
            elif not Path(cluster_memory(name)).exists():
                write_json(Path(cluster_memory(name)), {})
            present = partial(_present, facts, obeyed, again=bool(began) and not _is_first(facts))
            result = _compute(driver, facts, present)
            cleaning.delete(cleaning.unwanted_steps(project, name))
            stamp.write(facts, result)
        print(f"\n{summarise(result, files=False)}")
    print(f"Open {folder.path / 'report.html'}\nEvery image's class is in {PREDICTIONS} beside it.")
    if options["hide"] is None:
        typed = shlex.quote(os.path.relpath(folder.path))
        print(f"Next: startover review {typed}, or startover export {typed}")


def _layout(path: Path, earlier: dict[str, Any], options: dict[str, Any]) -> str:
    """A folder that has been read as classes stays so, whatever files of boxes it gains."""
    if options.get("layout"):
        return str(options["layout"]).lower()
    if path.is_dir() and earlier.get("path") == str(path) and "layout" in earlier:
        return earlier["layout"]
    if holds_boxes(path):
        return BOXES
    return (
        "folders" if path.is_dir() else EMBEDDINGS if embeddings.holds_features(path) else "table"
    )


def _listed_images(path: Path, earlier: dict[str, Any], options: dict[str, Any]) -> list[str]:
    if (layout := _layout(path, earlier, options)) == EMBEDDINGS:
        return embeddings.image_paths(path, embeddings.read_vectors(path)[0])
    if layout in ("table", BOXES):
        choices = choices_of(earlier | {key: value for key, value in options.items() if value})
        found = [entry.path for entry in OWN_LAYOUTS[layout](path, choices).entries]
    else:
        found = tree.find_images(path)[0]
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
    layout = _layout(path, earlier, options)
    if not settings:
        place = next(each for each in (folder.path, *folder.path.parents) if each.exists())
        gpu = _has_gpu(changes.get("device"))
        free = shutil.disk_usage(place).free
        settings = presets.choose(
            images, gpu=gpu, free_bytes=free, backbone=changes.get("backbone")
        )
        if not gpu and "backbone" not in changes and layout != EMBEDDINGS:
            print("There is no GPU, so a lighter backbone, size and number of views are used.")
    elif earlier.get("path") != str(path) and os.path.exists(earlier.get("path", "")):
        raise UserError(f"{folder.path} has the results for {earlier['path']}. Name another --out.")
    if "framing" not in settings | changes and layout != EMBEDDINGS:
        settings["framing"] = "centre"
        print("This folder keeps its centre crops. To see whole images: --config framing=whole")
    earlier.pop("hide", None)  # a later run must not go on ignoring labels unasked
    dataset = {"classes": "auto", **earlier, "layout": layout}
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


def _announce(project: Project, facts: Facts, elapsed: float) -> None:
    """Say what will be done, and what it will cost."""
    settings, survey = facts.settings, facts.survey
    new_bytes = sum(project.plan_bank(facts, crops) for crops in ("centre", "other"))
    speed = GPU_SPEED if _has_gpu(settings.device) else presets.operations_a_second()
    seconds = elapsed + presets.expected_seconds(facts, new_bytes, speed, _is_first(facts))
    duration = (
        f"{seconds / 60:,.0f} minutes" if seconds > 150 else f"{5 * round(seconds / 5)} seconds"
    )
    if not survey.unlabelled:
        print(
            "Every image is labelled, so there is nothing to sort, and the run only makes a model."
        )
    features = f"{settings.backbone} at {settings.image_size} pixels with {facts.views} views"
    print(
        f"{survey.labelled:,} images are labelled, with {survey.old_classes:,} classes, and "
        f"{survey.unlabelled:,} are not.\n"
        f"Using {settings.method} on {'your features' if facts.embedded else features}; "
        f"{SETTINGS} has the rest.\n"
        f"Expect about {duration} in all, "
        f"and {(new_bytes + presets.model_bytes(facts)) / 1e9:.1f} GB of disk.",
        flush=True,
    )


def _is_first(facts: Facts) -> bool:
    return not (facts.embedded or Path("model.safetensors").exists())


def _compute(driver: Driver, facts: Facts, present: Callable[[Path], None]) -> Path:
    """A first grouping from the first views alone; then the real one."""
    results, classes, method = Path("results", facts.name), facts.dataset.classes, facts.method
    if _is_first(facts):
        driver.make(*(f"{results}/discover_first/{name}" for name in SHOWN))
        present(results / "discover_first")
        print(f"A first rough grouping is ready: {Path('report.html').absolute()}", flush=True)
    if method != "discover":
        if classes == "auto":
            driver.make(f"{results}/count.json")
        method = method if _count(facts) > facts.survey.old_classes else "simgcd"
    result = results / method
    driver.make(*(f"{result}/{name}" for name in (*SHOWN, "model.safetensors")))
    present(result)
    if classes == "auto":
        better = "--classes N" + ", or --classes known" * (
            0 < facts.survey.old_classes < _count(facts)
        )
        print(f"There seem to be {_count(facts)} classes in all. If you know better: {better}")
    else:
        groups = "your own classes and groups" if classes == "known" else f"{classes} classes"
        print(f"Sorted into {groups}, as you said. To have them counted: --classes auto")
    if classes != "known" and _count(facts) == facts.survey.old_classes and facts.survey.unlabelled:
        print(
            "That is only the groups that you gave, so there is no new one. To get some, raise N."
        )
    return result


def _count(facts: Facts) -> int:
    estimate = Path("results", facts.name, "count.json")
    return read_json(estimate)["classes"] if facts.classes == "auto" else facts.classes


def _present(facts: Facts, obeyed: Sequence[Action], result: Path, *, again: bool) -> None:
    """A run that is made `again` says what it has changed."""
    location = {key: value for key, value in facts.location.items() if key != "corrections"}
    count = 0 if facts.classes == "auto" else facts.classes
    now = Curated(Path.cwd()).end_run(result, load(**location), obeyed, count, again=again)
    if again:
        print(f"{what_changed(now)} The column `change` of {PREDICTIONS} says which.")
