"""Digests of code, so that a changed algorithm makes its results again.

A digest covers the definitions that some function reaches, in any module of this project. Comments,
docstrings, layout and the words of errors and logs are left out, and so is all that differs
between versions of Python.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from startover.io.files import digest

PACKAGE = Path(__file__).parent
WHOLE_MODULE, ON_IMPORT = "*", ""
# These move data and words about, and decide no result.
PLUMBING = ("startover.errors", "startover.runtime", "startover.io.files", __name__)
# What these decide reaches the stages as fingerprints of the data, and as `views_digest`.
DIGESTED_ELSEWHERE = (
    *("startover.datasets.survey", "startover.datasets.readable", "startover.bank.fill"),
    *("startover.bank.frozen", "startover.bank.live", "startover.bank.upgrade"),
)

Name = tuple[str, str]  # a module, and a name in it


class Module(NamedTuple):
    statements: dict[str, list[ast.stmt]]  # by the name that they define
    imports: dict[str, list[Name]]  # what each imported name stands for


@cache
def code_digest(stage: str) -> str:
    return _digest([(f"startover.stages.{stage}", "run")], DIGESTED_ELSEWHERE)


@cache
def views_digest() -> str:
    """Of all that turns a decoded image into a view's tokens. BANK_VERSION guards the decoders."""
    roots = [("startover.io.images", "_resized"), ("startover.bank.frozen", "FrozenBlocks")]
    roots += [
        ("startover.bank.packing", WHOLE_MODULE),
        ("startover.backbone.pretrained", "_export"),
    ]
    apart = ["io.images:decode", "io.images:load_pixels", "io.tensors"]
    apart += ["backbone.folded", "backbone.spec", "backbone.weights"]
    return _digest(roots, tuple(f"startover.{name}" for name in apart))


def _digest(roots: Iterable[Name], apart: tuple[str, ...]) -> str:
    reached: dict[str, Any] = {}
    pending = list(roots)
    while pending:
        module, name = pending.pop()
        if name.isidentifier() and _file(f"{module}.{name}"):
            pending.append((f"{module}.{name}", WHOLE_MODULE))
        key = f"{module}:{name}"
        if key in reached or any(_is_within(key, each) for each in (*PLUMBING, *apart)):
            continue
        statements, imports = _parse(module)
        own = statements.get(name, [])
        reached[key] = [essence(own), imports.get(name), _template(module)]
        used, known = {*_names(own), ON_IMPORT}, statements.keys() | imports.keys()
        pending += [(module, n) for n in known if n in used or name == WHOLE_MODULE]
        pending += imports.get(name, [])
    return digest(reached)


def _is_within(key: str, part: str) -> bool:
    return key == part or key.startswith((f"{part}.", f"{part}:"))


def _names(statements: Iterable[ast.AST]) -> set[str]:
    return {n.id for each in statements for n in ast.walk(each) if isinstance(n, ast.Name)}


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


@cache
def _file(module: str) -> Path | None:
    """Of this package or, in a clone, of any module under src/ or at the top."""
    installed = (PACKAGE / "_home").is_dir()
    if installed and not _is_within(module, PACKAGE.name):
        return None
    places = (root / module.replace(".", "/") for root in PACKAGE.parents[: 1 if installed else 2])
    files = (file for place in places for file in (place / "__init__.py", Path(f"{place}.py")))
    return next(filter(Path.is_file, files), None)


def _template(module: str) -> list[str]:
    file = _file(module)
    pages = [file.with_suffix(suffix) for suffix in (".html", ".css", ".json")] if file else []
    return [page.read_text("utf-8") for page in pages if page.exists()]


@cache
def _parse(module: str) -> Module:
    statements: dict[str, list[ast.stmt]] = defaultdict(list)
    imports: dict[str, list[Name]] = defaultdict(list)
    if not (file := _file(module)):
        return Module(statements, imports)
    tree = ast.parse(file.read_text(encoding="utf-8"), file)
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    used = _names([tree])
    for name, target in (pair for node in ast.walk(tree) for pair in _imported(node, package)):
        imports[name].append(target)
        # An import that nothing here names is there for what it does, such as to register a loss.
        if name not in used and module != PACKAGE.name:
            imports[ON_IMPORT].append(target)
    for statement in tree.body:
        for name in _defined(statement):
            statements[name].append(statement)
    return Module(statements, imports)


def _imported(node: ast.AST, package: str) -> Iterator[tuple[str, Name]]:
    match node:
        case ast.ImportFrom(module, names, level):
            origin = resolve_name("." * level + (module or ""), package)
            yield from ((each.asname or each.name, (origin, each.name)) for each in names)
        case ast.Import(names):
            for each in names:
                yield each.asname or each.name.partition(".")[0], (each.name, WHOLE_MODULE)
        case ast.Call(
            ast.Name("import_module") | ast.Attribute(_, "import_module"),
            [ast.Constant(str(name)), *_],
        ):
            yield ON_IMPORT, (resolve_name(name, package), WHOLE_MODULE)


def _defined(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [name]
        case ast.Assign([ast.Tuple(names)]):
            return [getattr(each, "id", ON_IMPORT) for each in names]
        case ast.Import() | ast.ImportFrom():
            return []
    return [ON_IMPORT]
