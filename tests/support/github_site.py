"""One repository on a make-believe GitHub, and what people can do in it. Each act returns the event that it fires."""

import hashlib
import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from tests.support.github_description import build, component, validate

REPOSITORY = "example/tensors"
BOT = "github-actions[bot]"


@dataclass
class Comment:
    id: int
    login: str
    body: str
    created: datetime
    updated: datetime
    reactions: list = field(default_factory=list)


@dataclass
class Happening:
    event: str
    login: str
    created: datetime
    label: str = ""


@dataclass
class Issue:
    number: int
    login: str
    title: str
    body: str
    created: datetime
    updated: datetime
    edited: datetime | None = None
    state: str = "open"
    # Why it was closed, as GraphQL spells it.
    reason: str | None = None
    locked: bool = False
    pull_request: bool = False
    deleted: bool = False
    # Comments that are counted and not shown.
    unlisted: int = 0
    # The repository that it was transferred to.
    home: str = REPOSITORY
    labels: list = field(default_factory=list)
    timeline: list = field(default_factory=list)

    @property
    def comments(self):
        return [entry for entry in self.timeline if isinstance(entry, Comment)]

    @property
    def said(self):
        """The text of the bots' comments."""
        return [comment.body for comment in self.comments if comment.login.endswith("[bot]")]


@dataclass(frozen=True)
class Delivery:
    name: str
    payload: dict


def stamp(moment):
    return moment and f"{moment:%Y-%m-%dT%H:%M:%SZ}"


class Site:
    def __init__(self):
        self.now = datetime.now(UTC).replace(microsecond=0) - timedelta(days=30)
        # Seconds between two acts. With 0 they tie.
        self.pace = 2
        # For each pull request, its pushes: the time, the head and the files that differ from the base.
        self.pulls = {}
        # PyTorch's main branch, oldest first, as hash, title and the file changed; and its nightly commits' titles.
        self.upstream, self.nightly_titles = [], {}
        self.issues = {}
        self.files = {}
        self.labels = set()
        self.roles = {"maintainer": "triage"}
        self.associations = {"maintainer": "COLLABORATOR", "contributor": "CONTRIBUTOR"}
        self._ids = itertools.count(3_000_000_000)

    def push(self, number, patches):
        """Push to a pull request, and return its new head. `patches` holds the hunks for each path."""
        files = [
            {"filename": path, "status": "modified", "changes": 2, "patch": text} for path, text in patches.items()
        ]
        head = hashlib.sha1(repr(files).encode()).hexdigest()
        self.pulls.setdefault(number, []).append((self.tick(), head, files))
        return head

    def tick(self, **span):
        self.now += timedelta(**span or {"seconds": self.pace})
        return self.now

    def add_issue(self, body, by="reporter", title="A bug"):
        number = len(self.issues) + 1
        self.issues[number] = Issue(number, by, title, body, self.tick(), self.now)
        return self.issues[number]

    def add_comment(self, issue, body, by):
        issue.updated = self.tick()
        issue.timeline.append(Comment(next(self._ids), by, body, self.now, self.now))
        return issue.timeline[-1]

    def record(self, issue, event, by, label=""):
        issue.updated = self.tick()
        issue.timeline.append(Happening(event, by, self.now, label))
        if event == "labeled":
            self.labels.add(label)
            issue.labels.append(label)
        elif event == "unlabeled":
            issue.labels.remove(label)

    def opened(self, issue):
        return self._delivery("issues", "opened", issue, issue.login)

    def close(self, issue, reason="COMPLETED"):
        """The workflow does not listen for this event."""
        issue.state, issue.reason = "closed", reason

    def reopen(self, issue, by="reporter"):
        issue.state, issue.reason = "open", "REOPENED"
        self.record(issue, "reopened", by)
        return self._delivery("issues", "reopened", issue, by)

    def edit(self, issue, body, by="reporter"):
        former, issue.body = issue.body, body
        issue.updated = issue.edited = self.tick()
        return self._delivery("issues", "edited", issue, by, changes={"body": {"from": former}})

    def label(self, issue, label, by="maintainer", action="labeled"):
        self.record(issue, action, by, label)
        return self._delivery("issues", action, issue, by, label={"name": label})

    def unlabel(self, issue, label, by="maintainer"):
        return self.label(issue, label, by, "unlabeled")

    def comment(self, issue, body, by="reporter"):
        comment = self.comment_fields(issue, self.add_comment(issue, body, by))
        return self._delivery("issue_comment", "created", issue, by, comment=comment)

    def edit_comment(self, issue, comment, body):
        changes = {"body": {"from": comment.body}}
        comment.body, comment.updated = body, self.tick()
        fields = self.comment_fields(issue, comment)
        return self._delivery("issue_comment", "edited", issue, comment.login, comment=fields, changes=changes)

    def delete_comment(self, issue, comment):
        """The workflow does not listen for this event."""
        issue.timeline.remove(comment)
        issue.updated = self.tick()

    def schedule(self):
        self.tick(days=1)
        return Delivery("schedule", {"schedule": "23 4 * * *"})

    def dispatch(self, issues="", dry_run=False):
        self.tick()
        return Delivery("workflow_dispatch", {"inputs": {"issues": issues, "dry-run": str(dry_run).lower()}})

    def user_fields(self, login):
        return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}

    def issue_fields(self, issue):
        return {
            "number": issue.number,
            "title": issue.title,
            "body": issue.body or None,
            "user": self.user_fields(issue.login),
            "author_association": self.associations.get(issue.login, "NONE"),
            "labels": [{"name": label} for label in issue.labels],
            "state": issue.state,
            "locked": issue.locked,
            "created_at": stamp(issue.created),
            "updated_at": stamp(issue.updated),
            "comments": len(issue.comments) + issue.unlisted,
            "repository_url": f"https://gh.localhost/repos/{issue.home}",
            "html_url": f"https://gh.localhost/{issue.home}/issues/{issue.number}",
            **({"pull_request": {}} if issue.pull_request else {}),
        }

    def comment_fields(self, issue, comment):
        return {
            "id": comment.id,
            "user": self.user_fields(comment.login),
            "author_association": self.associations.get(comment.login, "NONE"),
            "reactions": {name: comment.reactions.count(name) for name in ("+1", "-1", "confused", "rocket", "eyes")},
            "body": comment.body,
            "created_at": stamp(comment.created),
            "updated_at": stamp(comment.updated),
            "html_url": f"https://gh.localhost/{REPOSITORY}/issues/{issue.number}#issuecomment-{comment.id}",
        }

    def _delivery(self, name, action, issue, by, **more):
        schema = f"webhook-{name.replace('_', '-')}-{action}"
        repository = {"full_name": REPOSITORY, "default_branch": "main"}
        fields = {"issue": self.issue_fields(issue), "sender": self.user_fields(by), "repository": repository}
        payload = build(schema, {"action": action, **fields, **more})
        validate(component(schema), payload)
        return Delivery(name, payload)
