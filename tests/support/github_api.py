"""The stand-in's answers. Each method is named after the operation's id in GitHub's description."""

import base64
import re
from dataclasses import dataclass, field
from functools import cache

import graphql

from tests.support.github_description import build, graphql_schema
from tests.support.github_site import BOT, REPOSITORY, Comment, stamp

_EVENTS = {"labeled": "labeled-issue-event", "unlabeled": "unlabeled-issue-event"}
_LEGACY_PERMISSIONS = {"admin": "admin", "maintain": "write", "write": "write"}


@dataclass
class Failure(Exception):
    status: int
    message: str = "Not Found"
    headers: dict = field(default_factory=dict)


class Api:
    def __init__(self, site):
        self.site = site
        # The account that the token acts as.
        self.login = BOT
        # GitHub makes an unknown label as it adds it, without promising to.
        self.makes_labels = True

    def repos_get_content(self, query, body, path):
        assert "ref" not in query, "only the default branch is here"
        if path not in self.site.files:
            raise Failure(404)
        content = base64.encodebytes(self.site.files[path]).decode()
        return 200, build("content-file", {"encoding": "base64", "content": content})

    def repos_get_collaborator_permission_level(self, query, body, username):
        role = self.site.roles.get(username, "read")
        user = {"login": username, "permissions": {"triage": role != "read"}}
        fields = {"permission": _LEGACY_PERMISSIONS.get(role, "read"), "role_name": role, "user": user}
        return 200, build("repository-collaborator-permission", fields)

    def pulls_get(self, query, body, pull_number):
        if int(pull_number) not in self.site.pulls:
            raise Failure(404)
        pushed, head, _ = self.site.pulls[int(pull_number)][-1]
        fields = {"number": int(pull_number), "updated_at": stamp(pushed), "head": {"sha": head}}
        return 200, build("pull-request", {**fields, "base": {"sha": "0" * 40}})

    def repos_compare_commits_with_basehead(self, query, body, basehead):
        main = [sha for sha, _, _ in self.site.upstream]
        if (ends := basehead.split("..."))[0] in main:
            between = [build("commit", {"sha": sha}) for sha in main[main.index(ends[0]) + 1 : main.index(ends[1]) + 1]]
            return 200, build("commit-comparison", {"commits": between, "total_commits": len(between)})
        pushes = (push for pushes in self.site.pulls.values() for push in pushes)
        (files,) = (files for _, head, files in pushes if basehead.endswith(f"...{head}"))
        return 200, build("commit-comparison", {"files": [build("diff-entry", file) for file in files]})

    def repos_list_commits(self, query, body):
        commits = self.site.upstream
        if query["sha"] in self.site.nightly_titles:
            commits = [(query["sha"], self.site.nightly_titles[query["sha"]], "")]
        if query["sha"] not in (hashes := [sha for sha, _, _ in commits]):
            raise Failure(404)
        history = (one for one in commits[hashes.index(query["sha"]) :: -1] if one[2].startswith(query.get("path", "")))
        return 200, [build("commit", {"sha": sha, "commit": {"message": title}}) for sha, title, _ in history]

    def issues_get(self, query, body, issue_number):
        return 200, build("issue", self.site.issue_fields(self._issue(issue_number)))

    def issues_list_for_repo(self, query, body):
        issues = [issue for issue in self._listed() if issue.state == query["state"]]
        return 200, [build("issue", self.site.issue_fields(issue)) for issue in issues]

    def issues_list_events_for_timeline(self, query, body, issue_number):
        issue = self._issue(issue_number)
        return 200, [self._entry(issue, entry) for entry in issue.timeline]

    def issues_create_comment(self, query, body, issue_number):
        issue = self._issue(issue_number)
        comment = self.site.add_comment(issue, _fitting(body["body"]), self.login)
        return 201, build("issue-comment", self.site.comment_fields(issue, comment))

    def issues_update_comment(self, query, body, comment_id):
        issue, comment = self._comment(comment_id)
        assert comment.login == self.login, "edited somebody else's comment"
        comment.body, comment.updated = _fitting(body["body"]), self.site.tick()
        return 200, build("issue-comment", self.site.comment_fields(issue, comment))

    def issues_delete_comment(self, query, body, comment_id):
        issue, comment = self._comment(comment_id)
        assert comment.login == self.login, "deleted somebody else's comment"
        issue.timeline.remove(comment)
        return 204, None

    def reactions_create_for_issue_comment(self, query, body, comment_id):
        reactions = self._comment(comment_id)[1].reactions
        known = body["content"] in reactions
        reactions += [] if known else [body["content"]]
        return 200 if known else 201, build("reaction", {"content": body["content"]})

    def issues_add_labels(self, query, body, issue_number):
        issue = self._issue(issue_number)
        for label in body["labels"]:
            assert len(label) <= 50
            if label not in issue.labels and (self.makes_labels or label in self.site.labels):
                self.site.record(issue, "labeled", self.login, label)
        return 200, [build("label", {"name": label}) for label in issue.labels]

    def issues_remove_label(self, query, body, issue_number, name):
        issue = self._issue(issue_number)
        if name not in issue.labels:
            raise Failure(404, "Label does not exist")
        self.site.record(issue, "unlabeled", self.login, name)
        return 200, [build("label", {"name": label}) for label in issue.labels]

    def issues_create_label(self, query, body):
        if body["name"] in self.site.labels:
            raise Failure(422, "Validation Failed")
        self.site.labels.add(body["name"])
        return 201, build("label", {"name": body["name"]})

    def graphql(self, body):
        """Executed against GitHub's schema, which checks the query and the answer alike."""

        def repository(_, owner, name, **__):
            assert f"{owner}/{name}" == REPOSITORY
            return {"issue": lambda _, number: self._node(self._issue(number)), "issues": issues}

        def issues(_, first, orderBy, states=None, after=None):
            assert orderBy == {"field": "CREATED_AT", "direction": "DESC"}
            listed = [one for one in self._listed() if not one.pull_request and one.state.upper() in (states or _ALL)]
            return _connection(listed, self._node, first, after)

        def search(_, query, type, first, after=None):
            assert type == "ISSUE"
            return _connection(self._search(query)[:1000], self._node, first, after)

        def nodes(_, ids):
            assert 0 < len(ids) <= 100
            comments = {f"IC_{one.id}": one for issue in self._listed() for one in issue.comments}
            return [self._comment_node(comments[name]) if name in comments else None for name in ids]

        root, variables = {"repository": repository, "search": search, "nodes": nodes}, body["variables"]
        result = graphql.execute_sync(graphql_schema(), _checked(body["query"]), root, variable_values=variables)
        assert not result.errors, result.errors
        return 200, {"data": result.data}

    def _search(self, query):
        """The word may be in anyone's comment: `commenter` only says who else has commented on the issue."""
        assert len(query) <= 256
        *qualifiers, word = query.split()
        scope = dict(qualifier.split(":") for qualifier in qualifiers)
        commenter = re.sub("app/(.*)", r"\1[bot]", scope.pop("commenter"))
        assert scope == {"repo": REPOSITORY, "is": "issue", "in": "comments", "sort": "created-asc"}
        return [
            issue
            for issue in reversed(self._listed())
            if not issue.pull_request
            and any(comment.login == commenter for comment in issue.comments)
            and any(word.strip('"').lower() in _indexed(comment.body) for comment in issue.comments)
        ]

    def _listed(self):
        return [
            issue for issue in reversed(self.site.issues.values()) if not issue.deleted and issue.home == REPOSITORY
        ]

    def _issue(self, number):
        issue = self.site.issues.get(int(number))
        if issue is None:
            raise Failure(404)
        if issue.deleted:
            raise Failure(410, "This issue was deleted")
        return issue

    def _comment(self, wanted):
        for issue in self.site.issues.values():
            for comment in issue.comments:
                if comment.id == int(wanted):
                    return issue, comment
        raise Failure(404)

    def _entry(self, issue, entry):
        actor = self.site.user_fields(entry.login)
        if isinstance(entry, Comment):
            fields = self.site.comment_fields(issue, entry)
            return build("timeline-comment-event", {"event": "commented", "actor": actor, **fields})
        fields = {"event": entry.event, "actor": actor, "created_at": stamp(entry.created)}
        label = {"label": {"name": entry.label}} if entry.label else {}
        return build(_EVENTS.get(entry.event, "state-change-issue-event"), {**fields, **label})

    def _node(self, issue):
        return {
            "__typename": "Issue",
            "number": issue.number,
            "stateReason": issue.reason,
            "title": issue.title,
            "body": issue.body,
            "state": issue.state.upper(),
            "locked": issue.locked,
            "createdAt": stamp(issue.created),
            "updatedAt": stamp(issue.updated),
            "lastEditedAt": stamp(issue.edited),
            "author": _actor(issue.login),
            "authorAssociation": self.site.associations.get(issue.login, "NONE"),
            "labels": lambda _, first, **__: _connection(issue.labels, lambda name: {"name": name}, first),
            "comments": lambda _, first: _connection(issue.comments, self._comment_node, first),
        }

    def _comment_node(self, comment):
        return {
            "__typename": "IssueComment",
            "id": f"IC_{comment.id}",
            "fullDatabaseId": str(comment.id),
            "body": comment.body,
            "author": _actor(comment.login),
            "authorAssociation": self.site.associations.get(comment.login, "NONE"),
            "createdAt": stamp(comment.created),
            "updatedAt": stamp(comment.updated),
            "reactionGroups": [
                {"content": content, "reactors": {"totalCount": comment.reactions.count(name)}}
                for name, content in (("+1", "THUMBS_UP"), ("-1", "THUMBS_DOWN"), ("eyes", "EYES"))
            ],
        }


_ALL = ("OPEN", "CLOSED")


@cache
def _checked(query):
    document = graphql.parse(query)
    assert graphql.validate(graphql_schema(), document) == []
    return document


def _connection(items, node, first, after=None):
    assert first <= 100
    start = int(after or 0)
    page = {"hasNextPage": start + first < len(items), "endCursor": str(start + first)}
    return {"nodes": [node(item) for item in items[start : start + first]], "pageInfo": page}


def _indexed(text):
    """The words that every GitHub can be trusted to find. Some leave out what is hidden or folded."""
    return re.findall("[a-z]+", re.sub(r"(?s)<!--.*?-->|<details.*?</details>", " ", text).lower())


def _actor(login):
    return {"login": login.removesuffix("[bot]"), "__typename": "Bot" if login.endswith("[bot]") else "User"}


def _fitting(text):
    assert len(text) <= 65_536, "GitHub refuses a comment this long"
    return text
