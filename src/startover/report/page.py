"""Filling in page.html."""

import base64
import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined
from PIL import ImageOps

from startover.io.images import ImageFile, decode
from startover.report.charts import MAP_SIZE, PLOT
from startover.report.galleries import Gallery

THUMBNAIL_PIXELS = 128
GOLDEN_ANGLE = 137.508  # neighbouring cluster numbers get distant hues


def thumbnail(file: ImageFile, *, upright: bool) -> str:
    image = decode(file, upright=upright, least=THUMBNAIL_PIXELS)
    small = ImageOps.fit(image, (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
    small.save(content := io.BytesIO(), "WEBP", quality=60, method=2)
    return "data:image/webp;base64," + base64.b64encode(content.getvalue()).decode()


def render(galleries: list[Gallery], *, upright: bool, **content: Any) -> str:
    shown = pd.concat(
        rows for each in galleries for rows in (each.typical, each.doubtful, each.selected)
    )
    files = dict(zip(shown["hash"], map(ImageFile, shown["hash"], shown["path"]), strict=True))
    with ThreadPoolExecutor(4) as pool:
        pictures = pool.map(partial(thumbnail, upright=upright), files.values())
        thumbnails = dict(zip(files, pictures, strict=True))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["count"] = "{:,}".format
    environment.filters["colour"] = lambda n: (
        f"hsl({n * GOLDEN_ANGLE % 360:.0f} 65% {44 + n % 3 * 7}%)"
    )
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(
        new=[each for each in galleries if each.label is None],
        old=[each for each in galleries if each.label is not None],
        thumbnails=thumbnails,
        map_size=MAP_SIZE,
        plot=PLOT,
        **content,
    )
