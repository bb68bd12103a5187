"""The page's addresses. An action is in the log before it is answered."""

import io
import json
import os
import shlex
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from flask import Flask, Response, abort, request, send_file
from PIL import Image, ImageDraw
from pydantic import BaseModel, PositiveInt, ValidationError

from startover.curation import sheets
from startover.curation.export import export
from startover.curation.folder import PREDICTIONS, RunFolder
from startover.curation.following import proposed_split
from startover.curation.result import count_now
from startover.discover.card import read_card
from startover.errors import UserError
from startover.io.boxes import box_of
from startover.io.images import ImageFile, decode
from startover.io.tables import csv_bytes
from startover.report import page
from startover.report.thumbnails import thumbnail, tile
from startover.review import guard
from startover.review.requests import NearMissError, Request, action_for, rows_of
from startover.review.retraining import Retraining
from startover.review.session import Session, View

LARGE_PIXELS, NEIGHBOURS, LIKELIEST = 1200, 12, 5
MOST_REQUEST_BYTES = 2**26
A_DAY = {"Cache-Control": "private, max-age=86400"}  # an image's address names its run


class Images(BaseModel):
    images: dict[str, int]


class Count(BaseModel):
    classes: PositiveInt | Literal["auto", "known"] | None = None


def create(session: Session, retraining: Retraining) -> Flask:
    app, folder = Flask(__name__), session.curated.folder
    app.config["MAX_CONTENT_LENGTH"] = MOST_REQUEST_BYTES
    app.before_request(lambda: (why := guard.refusal(request)) and ({"error": why}, 403))
    app.after_request(_with_headers)
    app.register_error_handler(UserError, lambda error: ({"error": str(error)}, 409))
    app.register_error_handler(
        NearMissError, lambda e: ({"error": e.args[0], "near": e.args[1]}, 409)
    )
    app.register_error_handler(ValidationError, lambda error: ({"error": str(error)}, 400))

    @app.get("/")
    def home() -> str:
        template = page.template(Path(__file__).with_name("page.html"))
        return template.render(name=RunFolder(folder).dataset()[0])

    @app.get("/report.css")
    def style() -> Response:
        return send_file(page.STYLE)

    @app.get("/api/status")
    def status() -> dict[str, Any]:
        busy = session.busy  # before the version, which is final once this is false
        found = {"version": session.view.version, "busy": busy, "problem": session.problem}
        return found | {"retraining": retraining.status, "notice": session.curated.notice}

    @app.get("/api/state")
    def state() -> Response:
        return Response(session.view.state, mimetype="application/json")

    @app.get("/api/<generation>/names")
    def names(generation: str) -> Response:
        ids = _view(session, generation).now.table["id"].tolist()
        return Response(json.dumps(ids), mimetype="application/json")

    @app.get("/api/<generation>/<int:row>/<any(small,large):size>")
    def picture(generation: str, row: int, size: str) -> Response:
        image = _view(session, generation, [row]).now.table.iloc[row]
        file = ImageFile("" if session.curated.result.embedded else image["hash"], image["path"])
        try:
            small = size == "small"
            content, kind = thumbnail(file, image["id"], upright=True) if small else _large(file)
        except UserError:  # the file has gone or changed
            content, kind = tile(image["id"])
        return Response(content, mimetype=kind, headers=A_DAY)

    @app.get("/api/<generation>/<int:row>/likeness")
    def likeness(generation: str, row: int) -> dict[str, Any]:
        view = _view(session, generation, [row])
        feature = view.run.features[row]
        near = np.argsort(-(view.run.features @ feature))[: NEIGHBOURS + 1]
        classes = (view.means @ feature).nlargest(LIKELIEST).index.tolist()
        return {"neighbours": near[near != row][:NEIGHBOURS].tolist(), "classes": classes}

    @app.post("/api/act")
    def act() -> dict[str, Any]:
        asked = Request.model_validate_json(request.get_data())
        action, number = session.act(partial(action_for, asked), answers=asked.kind == "answer")
        return {"message": action.text, "number": action.redoes or number}

    @app.post("/api/split")
    def split() -> dict[str, Any]:
        """Only a proposal."""
        view, images = session.view, Images.model_validate_json(request.get_data()).images
        part = proposed_split(view.now, view.run.features, np.array(rows_of(view.now, images)))
        return {"images": view.now.table["id"].iloc[part].tolist()}

    @app.post("/api/skip")
    def skip() -> dict[str, Any]:
        session.skipped.update(Images.model_validate_json(request.get_data()).images)
        session.changed()
        return {}

    @app.get("/api/count")
    def count() -> dict[str, Any]:
        given = RunFolder(folder).dataset()[1].get("classes", "auto")
        return {"classes": count_now(session.view.now, given)}

    @app.get("/api/card")
    def report_card() -> dict[str, Any]:
        if not (card := read_card(folder / "model.safetensors")):
            raise UserError("There is no report card until a run of the method discover has ended.")
        tables = card.tables() if card.held_back else []
        return {"text": " ".join([card.headline, *card.advice]), "tables": tables}

    @app.post("/api/retrain")
    def retrain() -> dict[str, Any]:
        retraining.start(Count.model_validate_json(request.get_data()).classes)
        return {}

    @app.post("/api/export")
    def export_links() -> dict[str, Any]:
        if not os.access(folder, os.W_OK):
            command = shlex.join(["startover", "export", str(folder), "ANOTHER_FOLDER"])
            raise UserError(f"{folder} is read-only. In a terminal, run: {command}")
        return {"message": export(folder, None, copy=False)}

    @app.get("/predictions.csv")
    def table() -> Response:
        content = io.BytesIO(csv_bytes(sheets.predictions(session.curated.look())))
        return send_file(content, "text/csv", True, PREDICTIONS, max_age=0)

    return app


def _with_headers(response: Response) -> Response:
    response.headers.update(guard.HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _view(session: Session, generation: str, rows: list[int] | None = None) -> View:
    view = session.view
    if generation != view.run.generation:
        raise UserError("A new run has replaced the result. Nothing was changed; look again.")
    if rows and max(rows) >= len(view.now.table):
        abort(404)
    return view


def _large(file: ImageFile) -> tuple[bytes, str]:
    """A box is shown in its photo, in a frame that stands out from dark and from light."""
    image = decode(file.photo, upright=True, least=LARGE_PIXELS * 3 // 4)
    image.thumbnail((LARGE_PIXELS, LARGE_PIXELS), Image.Resampling.BILINEAR)
    if box := box_of(file.hash):
        width, corners = max(1, max(image.size) // 300), np.array(box.corners(image.size))
        for colour, margin in ("black", 2 * width), ("yellow", width):
            frame = corners + margin * np.array([-1, -1, 1, 1])
            ImageDraw.Draw(image).rectangle(frame.tolist(), outline=colour, width=width)
    image.save(content := io.BytesIO(), "JPEG", quality=88)
    return content.getvalue(), "image/jpeg"
