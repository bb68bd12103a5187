"""Sort images into known classes, and discover new ones."""

import argparse
import gc
import importlib
import io
import logging
import os
import sys
from pathlib import Path
from typing import Any

from startover.cli.display import Display
from startover.errors import UserError
from startover.runtime.progress import log

FOLDER_HELP = "the folder that `startover run` wrote"


def parser() -> argparse.ArgumentParser:
    """Each command names its function as `module.function` of this package."""
    root = argparse.ArgumentParser("startover", description=__doc__)
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: str, text: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=text, description=text)
        own.set_defaults(function=function)
        return own

    command("demo", "run.demo", "find five new digits, in the current directory")

    run = command("run", "run.run", "sort your images; run it again to resume or to update")
    run.add_argument(
        "path",
        type=Path,
        help="a folder of class folders, a table of paths and labels, boxes, or embeddings",
    )
    run.add_argument("--out", type=Path, help="where the results go (default: NAME-startover)")
    run.add_argument(
        "--classes",
        help="how many classes there are in all; known if nothing is new (default: auto)",
    )
    names: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}
    run.add_argument(
        "--unlabelled",
        action="append",
        metavar="NAME",
        help="a subfolder or a label that means no class",
    )
    run.add_argument(
        "--literal", help="names that are classes as they are spelt, such as NA", **names
    )
    run.add_argument("--columns", nargs=2, metavar=("PATH", "LABEL"), help="a table's two columns")
    run.add_argument(
        "--hide",
        type=float,
        nargs="?",
        const=0.5,
        metavar="SHARE",
        help="measure accuracy on labelled images: treat this share of classes (0.5) as unknown",
    )
    run.add_argument("--method", help="discover (default), or the paper's simgcd_sel")
    run.add_argument("--cores", type=int, help="how many to use (default: all)")
    run.add_argument(
        "--config", nargs="+", default=[], metavar="KEY=VALUE", help="settings, such as views=8"
    )

    name = command("name", "corrections.name", "make a cluster a known class")
    name.add_argument("folder", type=Path, help=FOLDER_HELP)
    name.add_argument("cluster", type=int, help="its number in the report")
    name.add_argument("label", help="a new class's name, or a known one's")

    label = command("label", "corrections.label", "correct single images")
    label.add_argument("folder", type=Path, help=FOLDER_HELP)
    label.add_argument("label", help="their class; '' for none")
    label.add_argument("images", nargs="+", help="their paths, or their names in the report")

    for each in name, label:
        each.add_argument(
            "--new", action="store_true", help="a new class, though a known one is spelt almost so"
        )

    rename = command("rename", "corrections.rename", "give a known class another name")
    rename.add_argument("folder", type=Path, help=FOLDER_HELP)
    rename.add_argument("old", help="its name")
    rename.add_argument("label", help="its new name; another class's merges the two")

    check = command("check", "corrections.check", "say that all images of a group belong in it")
    check.add_argument("folder", type=Path, help=FOLDER_HELP)
    check.add_argument("cluster", help="its number, or a known class's name")

    split = command("split", "corrections.split", "set one part of a cluster apart")
    split.add_argument("folder", type=Path, help=FOLDER_HELP)
    split.add_argument("cluster", help="its number, or a known class's name")
    split.add_argument("label", nargs="?", help="the part's name (default: none, but a number)")

    exclude = command("exclude", "corrections.exclude", "leave images out of all further work")
    exclude.add_argument("folder", type=Path, help=FOLDER_HELP)
    exclude.add_argument("images", nargs="*", help="their paths, or their names in the report")
    exclude.add_argument("--cluster", help="all of this cluster or class")

    review = command("review", "review.review", "look at a result and correct it, in the browser")
    review.add_argument("folder", type=Path, help=FOLDER_HELP)
    review.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: a free one)")
    review.add_argument("--no-browser", action="store_true", help="only print the page's address")

    undo = command("undo", "corrections.undo", "take back the last correction")
    undo.add_argument("folder", type=Path, help=FOLDER_HELP)

    redo = command("redo", "corrections.redo", "make the correction again that was undone last")
    redo.add_argument("folder", type=Path, help=FOLDER_HELP)

    export = command("export", "corrections.export", "make a folder per class and cluster")
    export.add_argument("folder", type=Path, help=FOLDER_HELP)
    export.add_argument(
        "to",
        type=Path,
        nargs="?",
        help="a new folder (default: FOLDER/sorted), or NAME.parquet for the features",
    )
    export.add_argument("--copy", action="store_true", help="copy the images; don't link to them")

    predict = command("predict", "predict.predict", "assign further images with a finished model")
    predict.add_argument("model", type=Path, help=f"a model.safetensors, or {FOLDER_HELP}")
    predict.add_argument(
        "paths", type=Path, nargs="+", help="images or folders of them, boxes, or embeddings"
    )
    predict.add_argument("--out", type=Path, help="a new CSV file (default: print the table)")

    clean = command("clean", "clean.clean", "free the disk of what no result needs any more")
    clean.add_argument("folder", type=Path, help=FOLDER_HELP)
    return root


def main(words: list[str] | None = None) -> None:
    options = vars(parser().parse_args(words or sys.argv[1:] or ["--help"]))
    # Idle threads sleep, or else they would spin on cores that other programs want.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    module, function = options.pop("function").split(".")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a class's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    log.addHandler(Display(sys.stderr if module == "predict" else sys.stdout))  # it prints a table
    log.setLevel(logging.DEBUG)
    log.propagate = False
    try:
        getattr(importlib.import_module(f"startover.cli.{module}"), function)(**options)
    except UserError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("\nStopped. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)


def command_line() -> None:
    """Every file is closed by now, and taking torch apart would cost a second."""
    gc.set_threshold(100_000)  # importing the libraries makes many objects and no garbage
    main()
    sys.stdout.flush()
    os._exit(0)
