"""A stand-in for Canvas on the loopback interface, built from its API docs. No live Canvas was used.

It pages, throttles, runs bulk jobs, applies a late policy, and keeps files on a second server that must never
see the token. `fail` injects a failure.
"""

import email
import itertools
import json
import math
import re
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "7~simulated-secret-token"
ASSIGNMENT = r"/api/v1/courses/1/assignments/71"


class Handler(BaseHTTPRequestHandler):
    protocol_version, wbufsize, disable_nagle_algorithm = "HTTP/1.1", -1, True

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.route, query = urlsplit(self.path)[2:4]
        form = self.body.decode() if "urlencoded" in self.headers.get("Content-Type", "") else ""
        self.fields = parse_qs(f"{query}&{form}")
        with self.server.canvas.lock:
            status, content, headers = self.server.canvas.answer(self, self.server.is_store)
        if not status:
            self.close_connection = True
            return
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


class Canvas:
    def __init__(self, title="PS 1", points=20, page_size=2):
        self.assignment = {"id": 71, "name": title, "points_possible": points, "grading_type": "points"}
        self.assignment |= {"due_at": None, "lock_at": None, "group_category_id": None}
        self.users, self.submissions, self.sections, self.groups = {}, {}, {}, {}
        self.overrides, self.files, self.jobs = [], {}, {}
        self.late_percent = None  # Canvas's own policy, per day
        self.redirects_uploads = True  # the docs allow a redirect, or 201
        self.refused = set()  # users whom a bulk job cannot find
        self.requests, self.failures, self.leaks = [], [], []
        self.page_size, self.ids, self.lock = page_size, itertools.count(5001), threading.Lock()
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
        for server, is_store in zip(self.servers, (False, True), strict=True):
            server.canvas, server.is_store = self, is_store
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.url, self.store = (f"http://127.0.0.1:{server.server_port}" for server in self.servers)
        self.setting = f'c.Chainrule.canvas_course = "{self.url}/courses/1"'

    def close(self):
        for server in self.servers:
            server.shutdown()
            server.server_close()

    # What people do in Canvas

    def enrol(self, user, login, name, section="Mon", kind="StudentEnrollment"):
        enrolment = {"type": kind, "course_section_id": self.sections.setdefault(section, len(self.sections))}
        self.users[user] = {"id": user, "sortable_name": name, "login_id": login, "enrollments": [enrolment]}
        empty = ("submitted_at", "entered_score", "grader_id", "late_policy_status", "submission_type")
        self.submissions[user] = dict.fromkeys(empty) | {"user_id": user, "excused": False, "seconds_late": 0}
        self.submissions[user] |= {"submission_comments": [], "group": {"id": None, "name": None}}

    def _members(self, user):
        return self.groups.get(self.submissions[user]["group"]["id"], [user])

    def _file(self, name, content):
        number = next(self.ids)
        self.files[number] = content
        url = f"{self.url}/files/{number}/download"
        return {"id": number, "display_name": name, "size": len(content), "url": url}

    def submit(self, user, time, work):
        attachments = [self._file(name, content) for name, content in work.items()]
        due = self.assignment["due_at"] or time
        late = max(0, (datetime.fromisoformat(time) - datetime.fromisoformat(due)).total_seconds())
        group = next((number for number, members in self.groups.items() if user in members), None)
        for member in self.groups.get(group, [user]):
            self.submissions[member] |= {
                "submitted_at": time,
                "attachments": attachments,
                "seconds_late": late,
            }
            self.submissions[member] |= {"submission_type": "online_upload"}
            self.submissions[member]["group"] = {"id": group, "name": group and f"Group {group}"}

    def grade(self, user, score):
        alone = self.assignment.get("grade_group_students_individually")
        for member in [user] if alone else self._members(user):
            self.submissions[member] |= {"entered_score": score, "grader_id": 1}

    def _shown(self, submission):
        late = submission["late_policy_status"] == "late" or (
            not submission["late_policy_status"] and submission["seconds_late"] > 0
        )
        days = math.ceil(submission["seconds_late"] / 86400) * late
        deducted = days * (self.late_percent or 0) * self.assignment["points_possible"] / 100
        entered = submission["entered_score"]
        return submission | {"late": late, "score": entered and max(0, entered - deducted)}

    def scores(self):
        """As students see them."""
        shown = {self.users[user]["login_id"]: self._shown(each) for user, each in self.submissions.items()}
        return {login: each["score"] for login, each in shown.items() if each["score"] is not None}

    def feedback(self, user):
        """The files of each comment."""
        return [
            {each["display_name"]: self.files[each["id"]].decode() for each in comment["attachments"]}
            for comment in self.submissions[user]["submission_comments"]
        ]

    def fail(self, pattern, status, times=1, skip=0, after_acting=False):
        """Answer so to requests like "PUT /path". A status of 0 drops the connection."""
        self.failures.append({"pattern": pattern, "status": status, "left": times, "skip": skip})
        self.failures[-1]["after_acting"] = after_acting

    def writes(self):
        return [line for line in self.requests if not line.startswith("GET")]

    # The protocol

    def answer(self, request, is_store):
        self.requests.append(line := f"{request.command} {request.route}")
        if TOKEN in request.path or (is_store and TOKEN in str(request.headers)):
            self.leaks.append(line)
        if not is_store and request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"errors": [{"message": "Invalid access token."}]}, {"WWW-Authenticate": "Bearer"}
        for failure in self.failures:
            if failure["left"] and re.search(failure["pattern"], line):
                failure["skip"] -= 1
                if failure["skip"] < 0:
                    failure["left"] -= 1
                    if failure["after_acting"]:
                        self._act(request, line)
                    throttled = failure["status"] in (403, 429)
                    return failure["status"], b"Forbidden (Rate Limit Exceeded)" if throttled else b"", {}
        return self._act(request, line)

    def _act(self, request, line):
        for pattern, action in {
            "GET /api/v1/courses/1/assignments": lambda r: self._page(
                r, [{"id": 70, "name": "Quiz"}, self.assignment]
            ),
            "GET /api/v1/courses/1/users": self._users,
            "GET /api/v1/courses/1/sections": self._sections,
            "GET /api/v1/courses/1/late_policy": self._late_policy,
            r"GET /api/v1/groups/(\d+)/users": lambda r, n: self._page(
                r, [self.users[u] for u in self.groups[n]]
            ),
            f"GET {ASSIGNMENT}/overrides": lambda r: self._page(r, self.overrides),
            f"GET {ASSIGNMENT}/submissions": self._submissions,
            f"POST {ASSIGNMENT}/submissions/update_grades": self._start_job,
            r"GET /api/v1/progress/(\d+)": self._progress,
            rf"PUT {ASSIGNMENT}/submissions/(\d+)": self._edit,
            rf"POST {ASSIGNMENT}/submissions/(\d+)/comments/files": self._begin_upload,
            "POST /upload": self._upload,
            r"GET /api/v1/files/(\d+)/create_success": self._confirm,
            r"GET /files/(\d+)/download": lambda r, n: (302, b"", {"Location": f"{self.store}/stored/{n}"}),
            r"GET /stored/(\d+)": lambda r, n: (200, self.files[n], {}),
        }.items():
            if found := re.fullmatch(pattern, line):
                return action(request, *map(int, found.groups()))
        return 404, {"errors": [{"message": "The specified resource does not exist."}]}, {}

    def _page(self, request, items, show=dict):
        size = min(self.page_size, int(request.fields.get("per_page", [10])[0]))
        start = int(request.fields.get("bookmark", [0])[0])
        link = f'<{self.url}{request.path}>; rel="current"'
        if start + size < len(items):
            query = urlencode(request.fields | {"bookmark": start + size}, doseq=True)
            link += f',<{self.url}{request.route}?{query}>; rel="next"'
        return 200, [show(each) for each in items[start : start + size]], {"link": link}

    def _included(self, request, item, optional):
        return {
            k: v for k, v in item.items() if k not in optional or k in request.fields.get("include[]", [])
        }

    def _users(self, request):
        students = request.fields.get("enrollment_type[]") == ["student"]
        users = [
            u
            for u in self.users.values()
            if not students or u["enrollments"][0]["type"] == "StudentEnrollment"
        ]
        return self._page(request, users, lambda user: self._included(request, user, ["enrollments"]))

    def _sections(self, request):
        return self._page(request, [{"id": number, "name": name} for name, number in self.sections.items()])

    def _late_policy(self, request):
        policy = {"late_submission_deduction_enabled": True, "late_submission_deduction": self.late_percent}
        return (200, {"late_policy": policy}, {}) if self.late_percent else (404, {}, {})

    def _submissions(self, request):
        return self._page(
            request,
            list(self.submissions.values()),
            lambda each: self._included(request, self._shown(each), ["group", "submission_comments"]),
        )

    def _start_job(self, request):
        grades = {
            int(re.fullmatch(r"grade_data\[(\d+)\]\[posted_grade\]", name)[1]): float(value)
            for name, (value,) in request.fields.items()
        }
        number = next(self.ids)
        self.jobs[number] = {"id": number, "workflow_state": "queued", "grades": grades}
        return 200, {"id": number, "workflow_state": "queued"}, {}

    def _progress(self, request, number):
        """A job moves on a step each time that it is asked about."""
        job = self.jobs[number]
        if job["workflow_state"] == "running":
            for user in job["grades"].keys() - self.refused:
                self.grade(user, job["grades"][user])
            job["workflow_state"] = "failed" if job["grades"].keys() & self.refused else "completed"
        elif job["workflow_state"] == "queued":
            job["workflow_state"] = "running"
        return 200, {"id": number, "workflow_state": job["workflow_state"], "message": None}, {}

    def _edit(self, request, user):
        submission, fields = self.submissions[user], request.fields
        if "submission[late_policy_status]" in fields:
            (submission["late_policy_status"],) = fields["submission[late_policy_status]"]
            submission["seconds_late"] = int(fields["submission[seconds_late_override]"][0])
        if "comment[text_comment]" in fields:
            uploads = [self.jobs[int(number)] for number in fields["comment[file_ids][]"]]
            if not all(each["confirmed"] for each in uploads):
                return 401, {"status": "unauthorized"}, {}
            comment = {"id": next(self.ids), "author_id": 1, "comment": fields["comment[text_comment]"][0]}
            submission["submission_comments"].append(comment | {"attachments": uploads})
        return 200, self._shown(submission), {}

    def _begin_upload(self, request, user):
        pending = self._file(request.fields["name"][0], b"") | {"confirmed": False}
        self.jobs[pending["id"]] = pending
        return 200, {"upload_url": f"{self.store}/upload", "upload_params": {"key": pending["id"]}}, {}

    def _upload(self, request):
        form = email.message_from_bytes(
            f"Content-Type: {request.headers['Content-Type']}\n\n".encode() + request.body
        )
        parts = {
            p.get_param("name", header="content-disposition"): p.get_payload(decode=True)
            for p in form.get_payload()
        }
        if list(parts) != ["key", "file"]:
            return 400, b"The request is signed, and the file must come last.", {}
        self.files[number := int(parts["key"])] = parts["file"]
        where = {"Location": f"{self.url}/api/v1/files/{number}/create_success"}
        return 303 if self.redirects_uploads else 201, b"", where

    def _confirm(self, request, number):
        self.jobs[number]["confirmed"] = True
        return 200, self.jobs[number], {}
