"""The report, editable, for one person on this computer."""

import hmac
from collections.abc import Callable
from typing import Any

import cv2
from flask import Flask, Response, abort, request, send_file
from werkzeug.security import safe_join

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.report.page import outlines_script, report_page
from mmseg_shm.inspection.review.session import Session

LOOPBACK_NAMES = ["127.0.0.1", "localhost"]
LARGEST_REQUEST = 1 << 20
# The page may be in no frame, may reach no other site, and must not pass its address on, since that holds the token.
HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def make_app(session: Session, token: str) -> Flask:
    app, results = Flask(__name__, static_folder=None), session.reviewed.results
    app.config.update(TRUSTED_HOSTS=LOOPBACK_NAMES, MAX_CONTENT_LENGTH=LARGEST_REQUEST)
    changes: dict[str, Callable[..., dict[str, Any]]] = {
        "decision": session.decide,
        "photo": session.mark,
        "drawn": session.draw,
        "about": session.describe,
    }

    @app.before_request
    def check_the_caller() -> None:
        given = (request.view_args or {}).pop("token", "")
        origin = request.headers.get("Origin", None if request.method == "POST" else request.host_url.rstrip("/"))
        if not hmac.compare_digest(given.encode(), token.encode()) or origin != request.host_url.rstrip("/"):
            abort(403, "Open the address that mmseg-shm review printed.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.get("/<token>/")
    def page() -> str:
        return report_page(session.document(), editable=True)

    @app.get("/<token>/report/outlines.js")
    def outlines() -> Response:
        return Response(outlines_script(session.document()), mimetype="text/javascript")

    @app.get("/<token>/report/<path:name>")
    def picture(name: str) -> Response:
        folder = (results.root / "report").resolve()
        path = (folder / name).resolve() if safe_join(str(folder), name) else None
        if not (
            path and path.is_relative_to(results.root.resolve()) and path.suffix in (".jpg", ".png") and path.is_file()
        ):
            abort(404)
        return send_file(path)

    @app.get("/<token>/photo/<int:place>")
    def whole_photo(place: int) -> Response:
        if place >= len(results.document["photos"]):
            abort(404)
        pixels = results.pixels(results.document["photos"][place])
        return Response(
            cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes(), mimetype="image/jpeg"
        )

    @app.post("/<token>/<change>")
    def save(change: str) -> Any:
        if change not in changes:
            abort(404)
        try:
            return changes[change](**request.get_json())
        except (AttributeError, InputError, LookupError, OSError, TypeError, ValueError) as error:
            return Response(f"{error}.".replace("..", "."), 400, mimetype="text/plain")

    return app
