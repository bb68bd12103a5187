"""Filling in page.html."""

import base64
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from startover.io.images import ImageFile
from startover.report.galleries import Gallery
from startover.report.thumbnails import thumbnail

STYLE = Path(__file__).with_suffix(".css")
MOST_FLAGGED = 200
GOLDEN_ANGLE = 137.508  # neighbouring cluster numbers get distant hues


def colour(cluster: int) -> str:
    return f"hsl({cluster * GOLDEN_ANGLE % 360:.0f} 65% {44 + cluster % 3 * 7}%)"


def template(file: Path) -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"count": "{:,}".format, "percent": "{:.0%}".format, "colour": colour}
    return environment.from_string(file.read_text("utf-8"))


def render(
    galleries: list[Gallery], flagged: dict[str, pd.DataFrame], *, upright: bool, **content: Any
) -> str:
    """`flagged` holds the outliers and the suspects."""
    parts = [rows for each in galleries for rows in (each.typical, each.doubtful, each.selected)]
    shown = pd.concat([*parts, *(rows.head(MOST_FLAGGED) for rows in flagged.values())])
    files = dict(zip(shown["id"], map(ImageFile, shown["hash"], shown["path"]), strict=True))

    def address(name: str) -> str:
        picture, kind = thumbnail(files[name], name, upright=upright)
        return f"data:{kind};base64,{base64.b64encode(picture).decode()}"

    with ThreadPoolExecutor(4) as pool:
        thumbnails = dict(zip(files, pool.map(address, files), strict=True))
    return template(Path(__file__).with_suffix(".html")).render(
        new=[each for each in galleries if each.label is None],
        old=[each for each in galleries if each.label is not None],
        thumbnails=thumbnails,
        style=Markup(STYLE.read_text("utf-8")),
        most_flagged=MOST_FLAGGED,
        **flagged,
        **content,
    )
