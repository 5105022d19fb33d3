"""A stand-in for GitHub's API that the real gh accepts, for the repository o/r. Its branches are a bare repository's.

It checks no query against GitHub's schema, so it shows how gh behaves, and not how GitHub does.
"""

import itertools
import json
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

URL = "http://github.localhost/o/r"  # For this one name, gh speaks plain HTTP.
MAX_BODY = 65_536
NOT_FOUND = (404, {"message": "Not Found"})
REFUSED = (403, {"message": "Resource not accessible by personal access token"})
_IDS = itertools.count(1)


def comment(body, login="ann", association="MEMBER", **more):
    return {"id": next(_IDS), "body": body, "user": {"login": login}, "author_association": association, **more}


def replies(thread):
    return [node["body"] for node in thread["comments"]["nodes"] if node["author"]["login"] == "me"]


def as_a_node(entry):
    return {**entry, "author": entry["user"], "authorAssociation": entry["author_association"]}


def invalid(message):
    return 422, {"message": "Validation Failed", "errors": [{"code": "custom", "message": message}]}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        """gh takes this server for a proxy, and sends it whole URLs."""
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        fields = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.requests.append((self.command, url.path))
        self.server.times.append(time.time())
        answer = self.server.intercept(url.path) or self.server.route(self.command, url.path, query, fields)
        status, reply, *headers = answer
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, str(value))
        if isinstance(reply, list) or (isinstance(reply, dict) and "check_runs" in reply):
            reply = self.one_page(reply, url, query)
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_header("Content-Type", "text/plain" if data is reply else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = answer

    def one_page(self, reply, url, query):
        entries = reply if isinstance(reply, list) else reply["check_runs"]
        number = int(query.get("page", 1))
        end = number * self.server.page_size
        if end < len(entries):
            next_url = url._replace(query=urlencode({**query, "page": number + 1})).geturl()
            self.send_header("Link", f'<{next_url}>; rel="next"')
        page = entries[end - self.server.page_size : end]
        return page if isinstance(reply, list) else {"total_count": len(entries), "check_runs": page}

    def log_message(self, *_):
        pass


class GitHub(ThreadingHTTPServer):
    def __init__(self, project):
        super().__init__(("127.0.0.1", 0), Handler)
        self.remote = project.base / "remote.git"
        self._env = project.env
        self.requests = []
        self.times = []  # of those
        self.intercept = lambda path: None  # It may answer instead, with a status, a reply and any headers.
        self.permissions = {}  # by login. Of anyone else, GitHub refuses to say.
        self.page_size = 100
        self.rejects_the_token = False
        self.has_drafts = True
        self.is_down = False
        self.issues = {}
        self.comments = {}
        self.pulls = []
        self.jobs = []
        self.workflows = []
        self.threads = []
        self.reviews = []
        project.git("clone", "--quiet", "--bare", ".", str(self.remote))
        project.git("remote", "add", "origin", str(self.remote))
        project.git("fetch", "--quiet")
        project.git("branch", "--quiet", "--set-upstream-to", "origin/main")
        project.env.update(
            GH_HOST="github.localhost",
            GH_REPO="o/r",
            GH_TOKEN="dummy-key",
            HTTP_PROXY=f"http://127.0.0.1:{self.server_port}",
            GH_NO_UPDATE_NOTIFIER="1",
            GH_TELEMETRY="false",
            CLICOLOR_FORCE="1",  # This would put colour codes in gh's JSON.
        )
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.remote, env=self._env, capture_output=True, text=True)
        return done.stdout.strip() if done.returncode == 0 else ""

    def add_issue(self, number, body="Steps.", labels=(), **author):
        fields = {
            "number": number,
            "title": f"Problem {number}",
            "html_url": f"{URL}/issues/{number}",
            "labels": labels,
        }
        self.issues[number] = {**fields, **comment(body, **author)}
        self.comments[number] = []

    @property
    def head(self):
        """The commit that the last pull request is at now."""
        return self.git("rev-parse", self.pulls[-1]["branch"])

    def add_job(self, name, log, conclusion="failure", notes=(), suite=1):
        """With no conclusion, it is still running. With no log, it never started."""
        job = {"id": 900 + len(self.jobs), "name": name, "conclusion": conclusion, "head_sha": self.head}
        self.jobs.append({**job, "log": log, "notes": notes, "check_suite": {"id": suite}})

    def add_workflow(self, number, status="completed", conclusion="success"):
        run = {"id": number, "workflow_id": number, "check_suite_id": number, "name": f"workflow {number}"}
        self.workflows.append({**run, "event": "push", "status": status, "conclusion": conclusion})

    def add_thread(self, *comments, path="a.txt", resolved=False, **more):
        thread = {"id": f"PRRT_{len(self.threads)}", "isResolved": resolved, "path": path, "line": None, **more}
        self.threads.append({**thread, "comments": {"nodes": list(map(as_a_node, comments))}})
        return self.threads[-1]

    def commit_to_main(self, name, text):
        """As when someone else's work is merged."""
        script = f"git clone -q -b main . ../theirs && cd ../theirs && echo {text} > {name} && git add . "
        script += "&& git commit -qm Theirs && git push -q && rm -rf ../theirs"
        subprocess.run(script, shell=True, cwd=self.remote, env=self._env, check=True)

    def route(self, method, path, query, fields):
        if self.rejects_the_token:
            return 401, {"message": "Bad credentials"}
        if path == "/graphql":
            return 200, {"data": self.graphql(fields["query"], fields["variables"])}
        if path.startswith("/repos/o/old/") and method != "GET":
            return 307, {"message": "Moved Permanently"}
        if path in ("/repos/o/r", "/repos/o/old"):
            return 200, {"full_name": "o/r", "default_branch": "main", "owner": {"login": "o"}}
        if self.is_down:
            return 502, {"message": "Bad Gateway"}
        kind, *rest = re.sub(r"^/repos/[^/]+/[^/]+/", "", path).split("/")
        if kind == "issues":
            return self.route_issues(method, rest, query, fields)
        if kind == "collaborators":
            return (200, {"permission": self.permissions[rest[0]]}) if rest[0] in self.permissions else REFUSED
        if kind == "check-runs":
            return 200, [{"message": note} for note in self.jobs[int(rest[0]) - 900]["notes"]]
        if kind == "pulls":
            return self.route_pulls(method, rest, query, fields)
        if kind == "commits" and rest[1] == "check-runs":
            return 200, {"check_runs": [job for job in self.jobs if job["head_sha"] == rest[0]]}
        if kind == "commits":
            return 200, {"statuses": []}
        if kind == "actions":
            return self.route_actions(rest)
        return NOT_FOUND

    def route_actions(self, rest):
        if rest == ["runs"]:
            return 200, {"workflow_runs": self.workflows}
        if rest[0] == "runs":
            return 200, {"jobs": [job for job in self.jobs if job["check_suite"]["id"] == int(rest[1])]}
        log = self.jobs[int(rest[1]) - 900]["log"]
        return (200, log.encode()) if log else NOT_FOUND

    def route_issues(self, method, rest, query, fields):
        if method == "POST":
            self.comments[int(rest[0])].append(comment(fields["body"], "me", "OWNER"))
            return 201, {}
        if not rest:
            return 200, [issue for issue in self.issues.values() if query["labels"] in issue["labels"]]
        if int(rest[0]) not in self.comments:
            return NOT_FOUND
        return 200, (self.comments if rest[1:] else self.issues)[int(rest[0])]

    def route_pulls(self, method, rest, query, fields):
        if rest[1:] == ["reviews"]:
            return 200, self.reviews
        if rest and method == "GET":
            pull = self.pulls[int(rest[0]) - 100]
            return 200, {**self.shown(pull), "mergeable": not self.is_in_conflict(pull)}
        if method == "GET":
            return 200, [self.shown(pull) for pull in self.pulls if query.get("head") in (None, f"o:{pull['branch']}")]
        if len(fields["body"]) > MAX_BODY:
            return invalid("Body is too long")
        if method == "PATCH":
            self.pulls[int(rest[0]) - 100].update(fields)
            return 200, {}
        if fields.get("draft") and not self.has_drafts:
            return invalid("Draft pull requests are not supported in this repository.")
        is_from_a_fork = ":" in fields["head"]
        if not is_from_a_fork and not self.git("rev-list", f"{fields['base']}..{fields['head']}", "--"):
            return invalid(f"No commits between {fields['base']} and {fields['head']}")
        number = 100 + len(self.pulls)
        pull = {"draft": False, **fields, "branch": fields["head"], "number": number, "node_id": f"PR_{number}"}
        self.pulls.append({**pull, "html_url": f"{URL}/pull/{number}"})
        self.comments[number] = []
        return 201, self.shown(self.pulls[-1])

    def is_in_conflict(self, pull):
        fork_point = self.git("merge-base", pull["base"], pull["branch"])
        return "+<<<<<<<" in self.git("merge-tree", fork_point, pull["base"], pull["branch"])

    def shown(self, pull):
        head = {"ref": pull["branch"], "sha": self.git("rev-parse", pull["branch"])}
        return {**pull, "head": head, "base": {"ref": pull["base"]}}

    def graphql(self, query, variables):
        if "reviewThreads" in query:
            start = int(variables["endCursor"] or 0)
            end = start + self.page_size
            info = {"hasNextPage": end < len(self.threads), "endCursor": str(end)}
            return {
                "repository": {"pullRequest": {"reviewThreads": {"pageInfo": info, "nodes": self.threads[start:end]}}}
            }
        number = int(variables["id"].partition("_")[2])
        if "ReviewThreadReply" in query:
            reply = {"body": variables["body"], "author": {"login": "me"}, "authorAssociation": "OWNER"}
            self.threads[number]["comments"]["nodes"].append(reply)
        else:
            self.pulls[number - 100]["draft"] = "ToDraft" in query
        return {}
