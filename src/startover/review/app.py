"""The page's addresses. An action is in corrections.csv before it is answered."""

import io
import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
from flask import Flask, Response, abort, request, send_file
from PIL import Image
from pydantic import BaseModel, NonNegativeInt, ValidationError

from startover.clustering.regrouping import propose_split
from startover.curation import edits
from startover.curation.export import export
from startover.curation.folder import PREDICTIONS, RunFolder
from startover.datasets.corrections import EXCLUDED, RESTORED
from startover.errors import UserError
from startover.io.images import ImageFile, decode
from startover.report import page
from startover.report.thumbnails import thumbnail, tile
from startover.review import guard
from startover.review.retraining import Retraining
from startover.review.session import Session, View

LARGE_PIXELS, NEIGHBOURS, LIKELIEST = 1200, 12, 5
MOST_REQUEST_BYTES = 2**26
A_DAY = {"Cache-Control": "private, max-age=86400"}  # an image's address names its run


class Action(BaseModel):
    """`images` are corrected one by one, and `members` as those of a cluster that is named."""

    kind: Literal["label", "exclude", "restore", "rename", "undo", "split"]
    generation: str
    images: list[NonNegativeInt] = []
    members: list[NonNegativeInt] = []
    name: str = ""
    old: str = ""


def create(session: Session, retraining: Retraining) -> Flask:
    app, folder = Flask(__name__), session.result.folder
    app.config["MAX_CONTENT_LENGTH"] = MOST_REQUEST_BYTES
    app.before_request(lambda: (why := guard.refusal(request)) and ({"error": why}, 403))
    app.after_request(_with_headers)
    app.register_error_handler(UserError, lambda error: ({"error": str(error)}, 409))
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
        return found | {"retraining": retraining.status}

    @app.get("/api/state")
    def state() -> Response:
        return Response(session.view.state, mimetype="application/json")

    @app.get("/api/<generation>/names")
    def names(generation: str) -> Response:
        ids = _view(session, generation).run.table["id"].tolist()
        return Response(json.dumps(ids), mimetype="application/json")

    @app.get("/api/<generation>/<int:row>/<any(small,large):size>")
    def picture(generation: str, row: int, size: str) -> Response:
        image = _view(session, generation, [row]).run.table.iloc[row]
        file = ImageFile("" if session.result.embedded else image["hash"], image["path"])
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
        return _act(session, Action.model_validate_json(request.get_data()))

    @app.post("/api/retrain")
    def retrain() -> dict[str, Any]:
        retraining.start()
        return {}

    @app.post("/api/export")
    def export_links() -> dict[str, Any]:
        return {"message": export(folder, None, copy=False)}

    @app.get("/predictions.csv")
    def table() -> Response:
        with edits.editing(folder):
            pass
        return send_file(folder / PREDICTIONS, as_attachment=True, max_age=0)

    return app


def _with_headers(response: Response) -> Response:
    response.headers.update(guard.HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _view(session: Session, generation: str, rows: list[int] | None = None) -> View:
    view = session.view
    if generation != view.run.generation:
        raise UserError("A new run has replaced the result. Nothing was changed; look again.")
    if rows and max(rows) >= len(view.shown):
        abort(404)
    return view


def _large(file: ImageFile) -> tuple[bytes, str]:
    image = decode(file, upright=True, least=LARGE_PIXELS * 3 // 4)
    image.thumbnail((LARGE_PIXELS, LARGE_PIXELS), Image.Resampling.BILINEAR)
    image.save(content := io.BytesIO(), "JPEG", quality=88)
    return content.getvalue(), "image/jpeg"


def _act(session: Session, action: Action) -> dict[str, Any]:
    rows, result = action.members + action.images, session.result
    view = _view(session, action.generation, rows)
    if len(rows) < {"label": 1, "exclude": 1, "restore": 1, "split": 2}.get(action.kind, 0):
        raise UserError("There are too few images for that.")
    if action.kind == "split":  # only a proposal
        labelled = view.shown["split"].iloc[rows] == "labelled"
        return {
            "images": np.array(rows)[
                propose_split(view.run.features[rows], labelled.to_numpy())
            ].tolist()
        }
    known = [name for name in view.means.index if name != action.old]
    name, count = edits.class_name(action.name, known), edits.images(len(rows))
    if action.kind == "undo":
        message = edits.undo(result)
    elif action.kind == "rename":
        if not name or action.old not in view.means.index:
            raise UserError("Renaming needs a class, and a name for it.")
        edits.rename(result, action.old, name)
        message = f"'{action.old}' is now '{name}'."
    elif action.kind == "exclude":
        edits.add(result, view.run.table, dict.fromkeys(rows, ""), EXCLUDED)
        message = f"Excluded {count}."
    elif action.kind == "restore":
        edits.add(result, view.run.table, dict.fromkeys(rows, ""), RESTORED)
        message = f"Restored {count}."
    else:
        named = set(action.members) - set(action.images)
        edits.add(result, view.run.table, dict.fromkeys(rows, name), "", named)
        message = f"Labelled {count} '{name}'." if name else f"Left {count} to the model."
    session.changed()
    return {"message": message}
