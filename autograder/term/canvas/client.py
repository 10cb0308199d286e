"""Requests to Canvas's API: the token, paging, throttling, files and bulk jobs."""

import contextlib
import functools
import itertools
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import urljoin

import requests
from canvasapi import exceptions
from canvasapi.paginated_list import PaginatedList
from canvasapi.requester import Requester
from canvasapi.util import combine_kwargs
from requests.adapters import HTTPAdapter

from autograder.engine import pool
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.term.lms.titles import titled

TOKEN = "CANVAS_TOKEN"
# Plain HTTP would show the token to the network, so it is only for this machine.
ADDRESS = re.compile(r"(https://[\w.-]+|http://(?:localhost|127\.0\.0\.1))(:\d+)?/courses/(\d+)([/?#].*)?")
WAITS: Sequence[float] = (1, 2, 4, 8, 16, 32)  # seconds before each further try
TIMEOUT = 60
LONGEST_JOB = 900
AT_ONCE = 4  # Canvas charges requests that overlap against the rate limit

Json = dict[str, Any]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class CanvasError(Refusal):
    """A request failed for good."""


class NotFound(CanvasError):
    pass


class RetryingAdapter(HTTPAdapter):
    """Repeats throttled requests, and failed GETs. Any other that failed may have been carried out."""

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:  # type: ignore[override]
        options["timeout"] = TIMEOUT
        for wait in WAITS:
            try:
                response = super().send(request, **options)
                text = response.content[:200]  # read here, so that a download cut short is tried again
            except requests.exceptions.SSLError:
                raise
            except requests.RequestException:
                if request.method != "GET":
                    raise
            else:
                status = response.status_code
                throttled = status == 429 or (status == 403 and b"Rate Limit Exceeded" in text)
                if not throttled and not (status >= 500 and request.method == "GET"):
                    return response
            time.sleep(wait)
        return super().send(request, **options)


class CanvasCourse:
    """Replies are plain dictionaries: canvasapi's own objects try to read every field as a date, slowly."""

    def __init__(self, course: Course) -> None:
        self.settings = course.settings
        if not (address := ADDRESS.fullmatch(self.settings.canvas_course.strip())):
            raise Refusal(
                "In nbgrader_config.py, set c.Chainrule.canvas_course to the address of the course's page, "
                'such as "https://canvas.example.edu/courses/123".'
            )
        self._token = os.environ.get(TOKEN, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise Refusal(
                f"Put a Canvas access token, and nothing else, in the environment variable {TOKEN}. "
                "Canvas makes one under Account, Settings, New Access Token."
            )
        self.site, self.path = address[1].lower() + (address[2] or ""), f"courses/{address[3]}"
        self._api = Requester(self.site, self._token)
        self._session = self._api._session
        self._session.auth = lambda request: (
            request
        )  # or requests would put a .netrc login in the token's place
        for scheme in ("https://", "http://"):
            self._session.mount(scheme, RetryingAdapter())

    @contextlib.contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        again = "Run the command again: it carries on from where it stopped."
        try:
            yield
        except exceptions.InvalidAccessToken:
            raise Refusal(f"{self.site} does not accept the token in {TOKEN}. Make a new one.") from None
        except exceptions.ResourceDoesNotExist:
            raise NotFound(f"{self.site} has no {what}. Check c.Chainrule.canvas_course.") from None
        except (exceptions.Unauthorized, exceptions.Forbidden) as error:
            if "Rate Limit Exceeded" in str(error):
                raise CanvasError(f"{self.site} is limiting this token's requests. Wait. {again}") from None
            raise CanvasError(f"The token may not use {what}. It must be that of a teacher or TA.") from None
        except (exceptions.CanvasException, requests.RequestException) as error:
            # requests' own message quotes the address, which for a file holds a signature.
            cause = str(error) if isinstance(error, exceptions.CanvasException) else type(error).__name__
            cause = cause.replace(self._token, "[token]")[:200]
            raise CanvasError(f"{self.site} failed on {what} ({cause}). {again}") from None

    def call(self, method: str, path: str, **fields: Any) -> Json:
        with self._explained(path):
            return self._api.request(method, path, _kwargs=combine_kwargs(**fields)).json()

    def listed(self, path: str, **fields: Any) -> list[Json]:
        """Every page of a list."""
        plain: Any = lambda _, item: item  # noqa: E731
        with self._explained(path):
            return list(PaginatedList(plain, self._api, "GET", path, _kwargs=combine_kwargs(**fields)))

    def _get(self, url: str) -> requests.Response:
        """Files lie on other servers, which must not get the token. requests drops it on such a redirect."""
        ours = url.startswith(f"{self.site}/")
        response = self._session.get(url, headers={"Authorization": f"Bearer {self._token}"} if ours else {})
        response.raise_for_status()
        return response

    def download(self, attachment: Json) -> bytes:
        with self._explained(attachment["display_name"]):
            content = self._get(attachment["url"]).content
        if len(content) != attachment["size"]:
            raise CanvasError(f"{attachment['display_name']} did not arrive whole. Run the command again.")
        return content

    def upload(self, path: str, name: str, content: bytes) -> int:
        """Announce, send and confirm. canvasapi's uploader would confirm without the token, or not at all."""
        ticket = self.call("POST", path, name=name, size=len(content), content_type="text/html")
        with self._explained(f"the upload of {name}"):
            sent = self._session.post(
                ticket["upload_url"],
                ticket["upload_params"],
                files={"file": (name, content)},
                allow_redirects=False,
            )
            sent.raise_for_status()
            if "Location" in sent.headers:
                sent = self._get(urljoin(sent.url, sent.headers["Location"]))
            return sent.json()["id"]

    def wait_for(self, job: Json) -> Json:
        """Return a bulk job's last state."""
        end, pause = time.monotonic() + LONGEST_JOB, 0.02
        while job["workflow_state"] not in ("completed", "failed"):
            if time.monotonic() > end:
                raise CanvasError("Canvas is still working through the grades. Run the command again later.")
            time.sleep(pause := min(2 * pause, 2))
            job = self.call("GET", f"progress/{job['id']}")
        return job

    @functools.cached_property
    def sections(self) -> dict[int, str]:
        """Their names, by id. Two of one name are kept apart."""
        listed = self.listed(f"{self.path}/sections")
        counts = Counter(each["name"] for each in listed)
        return {s["id"]: s["name"] if counts[s["name"]] == 1 else f"{s['name']} ({s['id']})" for s in listed}

    def assignment(self, name: str) -> Json:
        """Canvas's assignment of this title, with its `path` added."""
        every = self.listed(f"{self.path}/assignments", override_assignment_dates=False)
        if (wanted := self.settings.canvas_assignments.get(name)) is not None:
            found = [each for each in every if str(wanted) in (str(each["id"]), each["name"])]
        else:
            found = [every[at] for at in titled(name, [each["name"] for each in every])]
        if len(found) != 1:
            titles = ", ".join(f"{each['name']!r} ({each['id']})" for each in found or every) or "none"
            raise NotFound(
                f"Which of Canvas's assignments is {name}? There are: {titles}. "
                f'In nbgrader_config.py, set c.Chainrule.canvas_assignments = {{"{name}": ID}}.'
            )
        if found[0].get("anonymize_students"):
            raise Refusal(f"In Canvas, {found[0]['name']!r} is graded anonymously. Turn that off.")
        return found[0] | {"path": f"{self.path}/assignments/{found[0]['id']}"}


def in_parallel(
    function: Callable[[Item], Outcome], items: Sequence[Item], label: str
) -> Iterator[tuple[Item, Outcome | CanvasError]]:
    """Yield each item with its outcome, in order. Only a whole batch of failures stops it."""

    def attempt(item: Item) -> Outcome | CanvasError:
        try:
            return function(item)
        except CanvasError as error:
            return error

    def batches() -> Iterator[tuple[Item, Outcome | CanvasError]]:
        remaining = iter(items)
        with ThreadPoolExecutor(AT_ONCE) as threads:
            while batch := list(itertools.islice(remaining, 2 * AT_ONCE)):
                outcomes = list(threads.map(attempt, batch))
                errors = [each for each in outcomes if isinstance(each, CanvasError)]
                yield from zip(batch, outcomes, strict=True)
                if len(errors) == 2 * AT_ONCE:
                    raise errors[0]

    yield from pool.progress(batches(), len(items), label)
