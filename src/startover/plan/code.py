"""A fingerprint of each stage's code, so that a changed algorithm re-runs that stage."""

import ast
from functools import cache
from pathlib import Path

from startover.files import digest

SOURCE = Path(__file__).parents[2]
# These move data and words about, and decide no result.
MOVERS = ("devices", "errors", "files", "gpus", "plan.code", "progress", "tables", "tensors")
PLUMBING = {f"startover.{name}" for name in MOVERS}
# What these decide reaches the stages as fingerprints of the data itself.
PLUMBING.add("startover.datasets.survey")


@cache
def code_digest(stage: str) -> str:
    """Of the stage's module and all of ours that it imports, without comments and docstrings."""
    texts: dict[str, str] = {}
    pending = [f"startover.stages.{stage}"]
    while pending:
        module = pending.pop()
        if module not in texts and module not in PLUMBING and _file(module).is_file():
            texts[module], imported = _parse(module)
            pending.extend(imported)
    return digest(texts)


def _file(module: str) -> Path:
    return SOURCE / f"{module.replace('.', '/')}.py"


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    tree = ast.parse(_file(module).read_text(encoding="utf-8"))
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("startover"):
            imported += [f"{node.module}", *(f"{node.module}.{name.name}" for name in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            node.body = node.body[1:]
    page = _file(module).with_suffix(".html")  # a module's template counts as its code
    return ast.unparse(tree) + (page.read_text("utf-8") if page.exists() else ""), imported
