"""The routes. Each begins with a TA's token. The page's addresses are relative, so a proxy may add more."""

import io
import posixpath
import threading
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, Flask, Response, abort, current_app, g, request, send_file, send_from_directory
from werkzeug.exceptions import HTTPException

from autograder.feedback import markup
from autograder.marking import settling, views
from autograder.marking.classroom import Classroom
from autograder.marking.desk import Desk, Draft, Stale, read_text
from autograder.marking.handed_in import downloadable, handed_in
from autograder.marking.links import Links
from autograder.marking.questions import Question
from autograder.marking.rubric_edits import Unconfirmed, edit_rubric
from autograder.marking.seats import Seat
from autograder.model.cells import Json
from autograder.model.errors import Refusal, explain

LARGEST_REQUEST = 2 << 20
NO_LINK = "This link is not valid, or has been revoked. Ask whoever runs `chainrule mark` for a new one."
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'self' 'unsafe-inline'; "
    "script-src 'self'; connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",  # a link in a student's answer must not carry the token away
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
routes = Blueprint("marking", __name__, url_prefix="/<token>")


def _is_from_another_site() -> bool:
    """A link may be followed from anywhere, such as an email. All else comes from the page itself."""
    if request.endpoint == "marking.page" and request.headers.get("Sec-Fetch-Mode", "navigate") == "navigate":
        return False
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.origin is not None and urlsplit(request.origin).netloc != request.host


def _admit() -> None:
    g.ta = current_app.config["links"].owner(request.path.split("/")[1])
    if not g.ta:
        abort(403, NO_LINK)
    if _is_from_another_site():
        abort(403, "Requests from other sites are refused.")
    (request.view_args or {}).pop("token", None)
    g.desk = current_app.config["desk"]
    g.room = g.desk.room
    g.body = request.get_json() if request.method == "POST" else {}
    # One request at a time. Each takes milliseconds, and threads that share the interpreter take far longer.
    g.turn = current_app.config["turn"]
    g.turn.acquire()


def _leave(_: BaseException | None) -> None:
    if turn := g.pop("turn", None):
        try:
            g.room.book.db.rollback()
        finally:
            turn.release()


def _failed(error: Exception) -> tuple[Any, int]:
    if isinstance(error, HTTPException):
        sentence, status = error.description, error.code or 500
    elif sentence := explain(error):
        status = 409 if isinstance(error, Stale) else 400 if isinstance(error, Refusal) else 503
    else:
        current_app.logger.error("%s failed", request.endpoint, exc_info=error)
        sentence, status = "The server failed. Its terminal has the details.", 500
    if request.method != "POST":
        return Response(sentence, mimetype="text/plain"), status
    return {"error": sentence, "confirm": isinstance(error, Unconfirmed)}, status


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(each, shape[0]) for each in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(_fits(each, shape[str]) for each in value.values())
    return isinstance(value, shape)


def field(name: str, shape: Any = str) -> Any:
    """From the request. `shape` is a type, or such as [str] or {str: str}. A field left out is empty."""
    empty = shape() if isinstance(shape, type) else type(shape)()
    if not isinstance(g.body, dict) or not _fits(value := g.body.get(name) or empty, shape):
        raise Refusal(f"The request's {name} is not what the page sends.")
    return value


def _seat() -> Seat:
    return Seat(g.ta, field("tab")[:40])


def _seen() -> dict[str, str]:
    pairs = field("seen", [[str]])
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise Refusal("The request names no answer.")
    return {g.room.student(key): version for key, version in pairs}


def _next_card(last: str | None, skipping: bool = False) -> Json:
    question = g.room.question(field("question"))
    found = g.desk.next_student(_seat(), question, last, field("shuffled", bool), skipping)
    return views.card(g.desk, _seat(), g.room.question(field("question")), *found)


def _card_of(question: Question, student: str) -> Json:
    g.room.catch_up([student])
    return views.card(g.desk, _seat(), question, student, g.desk.unmarked(question))


def _view(html: str) -> Json:
    g.desk.seats.leave(_seat())
    return {"html": html, "queue": len(g.room.needs)}


@routes.get("/")
def page() -> str:
    styles = markup.CODE_STYLE + markup.DARK_CODE_STYLE
    return views.render(g.room, "page", ta=g.ta, questions=g.room.questions.values(), code_style=styles)


@routes.get("/static/<name>")
def static(name: str) -> Response:
    return send_from_directory(Path(__file__).with_name("static"), name)


@routes.get("/file")
def download() -> Response:
    name, student = request.args.get("name", ""), g.room.student(request.args.get("key", ""))
    content = handed_in(g.room.course, g.room.book.name, student).get(name)
    if content is None or not downloadable(g.room.course, name, content):
        abort(404)
    plain = " ".join(posixpath.basename(name).split())
    return send_file(io.BytesIO(content), "application/octet-stream", as_attachment=True, download_name=plain)


@routes.post("/next")
def next_answer() -> Json:
    return _next_card(g.room.student(field("key")), skipping=True) if field("key") else _next_card(None)


@routes.post("/open")
def open_answer() -> Json:
    return _card_of(g.room.question(field("question")), g.room.student(field("key")))


@routes.post("/save")
def save() -> Json:
    seen, draft = _seen(), Draft(field("chosen", [str]), field("points"), field("comment"))
    saved = g.desk.save(_seat(), g.room.question(field("question")), seen, draft)
    return _next_card(next(iter(seen))) | {"saved": saved}


@routes.post("/undo")
def undo() -> Json:
    step = g.desk.undo(_seat())
    return _card_of(step.question, next(iter(step.before))) | {"undone": views.draft_of(step.after)}


@routes.post("/flag")
def flag() -> Json:
    student = g.room.student(field("key"))
    g.desk.flag(g.ta, g.room.question(field("question")), student, field("note"))
    return _next_card(student)


@routes.post("/hold")
def hold() -> Json:
    """The page says this while an answer is open, and with no answer as it closes."""
    if not field("question"):
        g.desk.seats.leave(_seat())
        return {}
    place, students = g.room.question(field("question")).place, list(_seen())
    g.desk.seats.claim(_seat(), place, students)
    return {"open_by": g.desk.seats.taken(place, _seat()).get(students[0])}


@routes.post("/rubric")
def rubric() -> Json:
    names = ("id", "points", "text", "wording")
    rows = [{name: row.get(name, "") for name in names} for row in field("items", [{str: str}])]
    question = g.room.question(field("question"))
    return {"rescored": edit_rubric(g.room, g.ta, question, field("rubric"), rows, field("confirmed", bool))}


@routes.post("/preview")
def preview() -> Json:
    return {"html": markup.comment(read_text(field("text")))}


@routes.post("/name")
def name() -> Json:
    return {"name": views.full_name(g.room, g.room.student(field("key")))}


@routes.post("/progress")
def progress() -> Json:
    return _view(views.overview(g.room))


@routes.post("/queue")
def queue() -> Json:
    return _view(views.queue(g.room))


@routes.post("/search")
def search() -> Json:
    return {"html": views.search(g.room, field("text"))}


@routes.post("/submission")
def submission() -> Json:
    student = g.room.student(field("key"))
    g.desk.seats.leave(_seat(), unless=student)  # an answer stays open while its TA reads the rest
    html = views.submission(g.room, student)
    return {"html": html, "queue": len(g.room.needs), "settled": student not in g.room.needs}


@routes.post("/scores")
def scores() -> Json:
    student, title, settle = g.room.student(field("key")), field("notebook"), field("action") == "settle"
    if title not in g.room.book.graded:
        raise Refusal(f"There is no notebook {title}.")
    if settle:
        settling.check_case(g.room, student, field("case"))
    typed, seen = field("typed", {str: str}), field("versions", {str: str})
    settling.set_scores(g.room, g.ta, student, title, typed, seen, field("reason"), settle)
    return submission()


@routes.post("/decide")
def decide() -> Json:
    student, action = g.room.student(field("key")), field("action")
    settling.check_case(g.room, student, field("case"))
    if action == "decline":
        settling.decline(g.room, student)
        return submission()
    if action == "choose":
        settling.choose_file(g.room, student, field("notebook"), field("file"))
    elif action == "time":
        settling.set_time(g.room, student, field("time"))
    elif action not in ("grade", "accept"):
        raise Refusal(f"{action!r} settles nothing.")
    g.turn.release()  # the others mark on meanwhile
    try:
        settling.regrade(g.room, g.ta, student, accept=action == "accept")
    finally:
        g.turn.acquire()
    return submission()


def make_app(room: Classroom, links: Links) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config.update(desk=Desk(room), links=links, turn=threading.Lock(), MAX_CONTENT_LENGTH=LARGEST_REQUEST)
    app.before_request(_admit)
    app.teardown_request(_leave)
    app.register_error_handler(Exception, _failed)
    app.register_blueprint(routes)

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app
