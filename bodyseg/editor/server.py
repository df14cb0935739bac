"""The editor's addresses, and who may use them."""

import logging
import secrets
from pathlib import Path
from typing import Any

import flask
import waitress
from flask import abort, request
from werkzeug.exceptions import HTTPException

from bodyseg.batch import Album, Conflict, Person
from bodyseg.editor.desk import Desk
from bodyseg.errors import BodysegError
from bodyseg.hints import Hints
from bodyseg.model.labels import VIEWPOINTS, Clothing, Garment, Part
from bodyseg.plotting import palette
from bodyseg.plotting.web import assemble, labelling

LOOPBACK = "127.0.0.1"
MOST_BYTES = 16 * 2**20  # in a request
_SCRIPTS = [
    f"{name}.js"
    for name in ("state", "marks", "camera", "stage", "tools", "list", "panel", "saving")
]
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data: blob:; connect-src 'self';"
    " style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Editor:
    """A server for one album, listening on the loopback address from the moment that it is made.

    Attributes
    ----------
    address : the page's address, with its secret.
    ticket : an address that leads there once. Other users can read a browser's command line.
    """

    def __init__(self, album: Album, port: int = 0) -> None:
        secret, ticket = secrets.token_urlsafe(18), secrets.token_urlsafe(18)
        app = flask.Flask(__name__, static_folder=None)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        try:
            self._server: Any = waitress.create_server(
                app, host=LOOPBACK, port=port, threads=6, max_request_body_size=MOST_BYTES
            )
        except OSError as error:
            raise BodysegError(f"cannot listen on port {port}: {error.strerror}") from None
        self.desk = Desk(album)
        equip(app, self.desk, secret, ticket)
        root = f"http://{LOOPBACK}:{self._server.effective_port}"
        self.address, self.ticket = f"{root}/{secret}/", f"{root}/{ticket}/"

    def serve(self) -> None:
        """Answer requests until Ctrl-C."""
        self._server.run()

    def close(self) -> None:
        """Finish writing the corrected photos' files."""
        self.desk.close()


def equip(app: flask.Flask, desk: Desk, secret: str, ticket: str) -> None:
    app.config["TRUSTED_HOSTS"] = [LOOPBACK, "localhost"]
    app.register_blueprint(_routes(desk), url_prefix=f"/{secret}")
    tickets = [ticket]

    @app.before_request
    def admit() -> Any:
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        foreign &= request.headers.get("Sec-Fetch-Mode") != "navigate"  # a link may lead here
        if foreign or request.origin not in (None, f"http://{request.host}"):
            abort(403, "The editor answers only its own page.")
        given = request.path.split("/")[1].encode(errors="replace")
        if tickets and secrets.compare_digest(given, tickets[0].encode()):
            tickets.clear()
            return flask.redirect(f"/{secret}/")
        if not secrets.compare_digest(given, secret.encode()):
            abort(403, "Open the whole address that `bodyseg edit` printed.")
        return None

    @app.after_request
    def restrict(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    def explain(error: Exception) -> flask.Response:
        text, status = str(error), 409 if isinstance(error, Conflict) else 422
        if isinstance(error, HTTPException):
            text, status = str(error.description), error.code or 500
        return flask.Response(text.encode(errors="replace"), status, mimetype="text/plain")

    for kind in (BodysegError, OSError, HTTPException):
        app.register_error_handler(kind, explain)


def _routes(desk: Desk) -> flask.Blueprint:
    routes = flask.Blueprint("editor", __name__)

    def path_of(number: int) -> Path:
        return desk.paths[number] if 0 <= number < len(desk.paths) else abort(404, "No such photo.")

    @routes.url_value_preprocessor
    def find_photo(endpoint: str | None, values: dict[str, Any] | None) -> None:
        if values and "photo" in values:
            values["photo"] = path_of(values["photo"])

    @routes.get("/")
    def page() -> str:
        return assemble(__package__, _SCRIPTS, _vocabulary() | {"rows": desk.rows()})

    @routes.get("/news")
    def news() -> Any:
        shown = request.args.get("photo", type=int)
        since = max(request.args.get("since", 0, int), 0)
        return desk.news(since, None if shown is None else path_of(shown))

    @routes.get("/<int:photo>/thumbnail")
    def thumbnail(photo: Path) -> Any:
        return flask.Response(desk.thumbnail(photo), mimetype="image/jpeg")

    @routes.get("/<int:photo>/picture")
    def picture(photo: Path) -> Any:
        jpeg, (width, height) = desk.picture(photo, "large" in request.args)
        headers = {"Photo-Size": f"{width} {height}"}
        return flask.Response(jpeg, headers=headers, mimetype="image/jpeg")

    @routes.get("/<int:photo>/answer")
    def answer(photo: Path) -> Any:
        return desk.answer(photo)

    @routes.post("/<int:photo>/corrections")
    def correct(photo: Path) -> Any:
        return desk.correct(photo, *_corrections(request.get_json()))

    @routes.post("/<int:photo>/files")
    def rewrite(photo: Path) -> Any:
        desk.rewrite(photo)
        return {}

    @routes.get("/<int:photo>/cutout")
    def cut_out(photo: Path) -> Any:
        person, classes = request.args.get("person", type=int), request.args.getlist("class")
        png = desk.cut_out(photo, person, classes, "small" in request.args)
        return flask.Response(png, mimetype="image/png")

    @routes.get("/<int:photo>/<int:person>/others")
    def other_answers(photo: Path, person: int) -> Any:
        return desk.other_answers(photo, person)

    @routes.get("/<int:photo>/<int:person>/chains")
    def chains(photo: Path, person: int) -> str:
        return desk.chains(photo, person)

    return routes


def _corrections(sent: Any) -> tuple[str, list[Person] | None, list[int]]:
    try:
        people = sent["people"]
        if people is not None:
            people = [Person(each["box"], Hints.from_json(each["hints"])) for each in people]
        return sent["revision"], people, list(sent["redo"])
    except (KeyError, TypeError):
        abort(400, "Send a revision, the people with a box and hints each, and whom to redo.")


def _vocabulary() -> dict[str, Any]:
    return {
        "labellings": {
            "clothing": labelling(Clothing, palette.CLOTHING_COLOURS),
            "garments": labelling(Garment, palette.GARMENT_COLOURS),
            "parts": labelling(Part, palette.PART_COLOURS),
        },
        "peopleColours": palette.CHAIN_COLOURS.tolist(),
        "viewpoints": VIEWPOINTS,
    }
