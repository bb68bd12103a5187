"""A digest of each stage's code, so that a changed algorithm makes that stage run again.

It covers the definitions that the stage's `run` reaches, in any module of this package. Comments,
docstrings, layout and the words of errors and logs are left out, and so is all that differs
between versions of Python.
"""

import ast
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from startover.io.files import digest
from startover.runs.installation import PACKAGE

WHOLE_MODULE, ON_IMPORT = "*", ""
NEUTRAL = (
    # These move data and words about, and decide no result.
    *("startover.errors", "startover.runtime"),
    # What these decide reaches the stages as fingerprints of the data, and as the bank's version.
    *("startover.datasets.survey", "startover.backbone.fill", "startover.backbone.upgrade"),
)


class Module(NamedTuple):
    statements: dict[str, list[ast.stmt]]  # by the name that they define
    imports: dict[str, tuple[str, str]]  # the module and the name that each imported name has


@cache
def code_digest(stage: str) -> str:
    reached: dict[str, Any] = {}
    pending = [(f"startover.stages.{stage}", "run")]
    while pending:
        module, name = pending.pop()
        if _file(f"{module}.{name}").is_file():
            module, name = f"{module}.{name}", WHOLE_MODULE
        if f"{module}:{name}" in reached or module.startswith(NEUTRAL):
            continue
        statements, imports = _parse(module) if _file(module).is_file() else Module({}, {})
        own = statements.get(name, [])
        reached[f"{module}:{name}"] = [essence(own), imports.get(name), _template(module)]
        used = {n.id for each in own for n in ast.walk(each) if isinstance(n, ast.Name)}
        known = statements.keys() | imports.keys()
        pending += [(module, n) for n in known if n in (*used, ON_IMPORT) or name == WHOLE_MODULE]
        pending += [imports[name]] if name in imports else []
    return digest(reached)


def essence(node: Any) -> Any:
    """A syntax tree as lists, without what decides no result."""
    if isinstance(node, list):
        return [essence(each) for each in node if not _is_wording(each)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    if isinstance(node, ast.JoinedStr):  # some versions of Python pad an f-string with empty text
        return essence([part for part in node.values if getattr(part, "value", None) != ""])
    fields = () if isinstance(node, ast.Raise) else ast.iter_fields(node)
    return [type(node).__name__, {name: essence(v) for name, v in fields if v not in (None, [])}]


def _is_wording(node: Any) -> bool:
    match node:
        case ast.Expr(ast.Constant() | ast.Call(ast.Attribute(ast.Name("log")))):
            return True
    return False


def _file(module: str) -> Path:
    return PACKAGE.parent / f"{module.replace('.', '/')}.py"


def _template(module: str) -> list[str]:
    pages = (_file(module).with_suffix(suffix) for suffix in (".html", ".css"))
    return [page.read_text("utf-8") for page in pages if page.exists()]


@cache
def _parse(module: str) -> Module:
    tree = ast.parse(_file(module).read_text(encoding="utf-8"))
    statements: dict[str, list[ast.stmt]] = defaultdict(list)
    imports: dict[str, tuple[str, str]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imports |= {a.asname or a.name: (node.module or "", a.name) for a in node.names}
        elif isinstance(node, ast.Import):
            imports |= {a.asname or a.name.partition(".")[0]: (a.name, "") for a in node.names}
    for statement in tree.body:
        match statement:
            case ast.FunctionDef(name) | ast.ClassDef(name):
                statements[name].append(statement)
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                statements[name].append(statement)
            case ast.Assign([ast.Tuple(names)]):
                for each in names:
                    statements[getattr(each, "id", ON_IMPORT)].append(statement)
            case ast.Import() | ast.ImportFrom():
                pass
            case _:
                statements[ON_IMPORT].append(statement)
    return Module(statements, imports)
