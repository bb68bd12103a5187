"""Sort images into known classes, and discover new ones."""

import argparse
import importlib
import io
import logging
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
        "path", type=Path, help="a folder of class folders, or a table of paths and labels"
    )
    run.add_argument("--out", type=Path, help="where the results go (default: NAME-startover)")
    run.add_argument("--classes", help="how many classes there are, known plus new (default: auto)")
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

    undo = command("undo", "corrections.undo", "take back the last `name` or `label`")
    undo.add_argument("folder", type=Path, help=FOLDER_HELP)

    export = command("export", "export.export", "make a folder per class and cluster")
    export.add_argument("folder", type=Path, help=FOLDER_HELP)
    export.add_argument("to", type=Path, nargs="?", help="a new folder (default: FOLDER/sorted)")
    export.add_argument("--copy", action="store_true", help="copy the images; don't link to them")

    predict = command("predict", "predict.predict", "assign further images with a finished model")
    predict.add_argument("model", type=Path, help=f"a model.safetensors, or {FOLDER_HELP}")
    predict.add_argument("paths", type=Path, nargs="+", help="images, or folders of them")
    predict.add_argument("--out", type=Path, help="a new CSV file (default: print the table)")

    clean = command("clean", "clean.clean", "free the disk of what no result needs any more")
    clean.add_argument("folder", type=Path, help=FOLDER_HELP)
    return root


def main(words: list[str] | None = None) -> None:
    options = vars(parser().parse_args(words or sys.argv[1:] or ["--help"]))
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
