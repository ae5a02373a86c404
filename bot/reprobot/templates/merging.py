"""Carries a user's changes from their workflow into a newly written one, as text, so that their comments survive."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import yaml
from yaml import MappingNode, Node, SequenceNode

# Paths whose value is the user's to choose, though the template has one too.
_USERS_CHOICE = re.compile(r"name|on\.schedule|jobs\.[^.]+\.(runs-on|timeout-minutes|steps\.uses)")
# Triggers that stay out if the user has taken them out, so that an update never switches the bot on.
_OPTIONAL = ("on.issues", "on.issue_comment", "on.workflow_dispatch")
# The schedule is in the sweep's workflow, and must not be carried into the one that answers issues.
_SCHEDULE = "on.schedule"
# The job that the first workflows lack.
_ADDED_JOB = "jobs.worklist"


@dataclass(frozen=True)
class _Entry:
    """A key with its value, or a step, and where it lies in its file."""

    value: Node
    start: int
    end: int
    column: int


class Workflow:
    """A workflow's text and its parsed form. Raises `yaml.YAMLError` for one that cannot be taken apart."""

    def __init__(self, text: str) -> None:
        self.text = text
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise yaml.YAMLError("it uses a YAML alias")
        self.root = cast(Node, yaml.compose(text))
        # Composing accepts what loading does not, such as an unknown tag.
        yaml.safe_load(text)
        if not self.find("jobs"):
            raise yaml.YAMLError("it has no jobs")

    def find(self, path: str) -> _Entry | None:
        """Return the entry at a dotted path, such as `on.schedule`."""
        node, entry = self.root, None
        for key in path.split("."):
            if not (entry := _entries(node).get(key)):
                return None
            node = entry.value
        return entry

    def source(self, entry: _Entry, column: int) -> str:
        """Return the entry's text with the comment that ends its last line, indented to start at `column`."""
        first, *rest = self.text[entry.start : self.end_of(entry)].split("\n")
        moved = (line and " " * column + re.sub(f"^ {{0,{entry.column}}}", "", line) for line in rest)
        return "\n".join([first, *moved])

    def comments_above(self, entry: _Entry) -> list[str]:
        """Return the lines of comment that stand directly above the entry."""
        above = re.search(r"(?m)(^ *#.*\n)*[ -]*\Z", self.text[: entry.start])
        return re.findall("#.*", above[0]) if above else []

    def end_of(self, entry: _Entry) -> int:
        """Return where the entry's text ends, a comment on its last line included."""
        end = len(self.text[: entry.end].rstrip())
        comment = re.match(" +#.*", self.text[end:])
        return end + (comment.end() if comment else 0)


@dataclass(frozen=True)
class Merged:
    text: str
    # The old entries that the template's have replaced, each with its path.
    replaced: dict[str, str]


def merge(new: Workflow, old: Workflow, *, keep_action: bool) -> Merged:
    """Return `new` with the keys, steps and jobs that only `old` has, and with the values that are the user's."""
    edits: list[tuple[int, int, str]] = []
    replaced: dict[str, str] = {}

    def insert(entry: _Entry, after: int, column: int, dash: str = "") -> None:
        lines = [*old.comments_above(entry), dash + old.source(entry, column + len(dash))]
        edits.append((after, after, "".join(f"\n{' ' * column}{line}" for line in lines)))

    def merge_keys(ours: Node, theirs: Node, prefix: str) -> None:
        our_entries, their_entries = _entries(ours), _entries(theirs)
        for key, entry in our_entries.items():
            if key in their_entries:
                merge_value(entry, their_entries[key], prefix + key)
            elif prefix + key == _ADDED_JOB:
                follow_plan_job()
            elif prefix + key in _OPTIONAL:
                edits.append((entry.start - entry.column - 1, new.end_of(entry), ""))
        last = list(our_entries.values())[-1]
        for key, entry in their_entries.items():
            if key not in our_entries and prefix + key != _SCHEDULE:
                insert(entry, new.end_of(last), last.column)

    def follow_plan_job() -> None:
        """Give the added job the machine and the Python that the user has chosen for the other jobs with a token."""
        ours, theirs = new.find(f"{_ADDED_JOB}.runs-on"), old.find("jobs.plan.runs-on")
        if ours and theirs:
            merge_value(ours, theirs, f"{_ADDED_JOB}.runs-on")
        if python := _inputs(old, "jobs.plan").get("python"):
            last = list(_inputs(new, _ADDED_JOB).values())[-1]
            insert(python, new.end_of(last), last.column)

    def merge_value(ours: _Entry, theirs: _Entry, path: str) -> None:
        is_chosen = _USERS_CHOICE.fullmatch(path) and (keep_action or not path.endswith(".uses"))
        if is_chosen or ours.value.value == "":
            edits.append((ours.start, new.end_of(ours), old.source(theirs, ours.column)))
        elif isinstance(ours.value, MappingNode) and ours.value.value and isinstance(theirs.value, MappingNode):
            merge_keys(ours.value, theirs.value, f"{path}.")
        elif path.endswith(".steps") and any(map(_is_our_step, _items(theirs.value))):
            merge_steps(ours, theirs, path)
        elif _plain(ours.value) != _plain(theirs.value) and not path.endswith(".uses"):
            replaced[path] = old.source(theirs, 0)

    def merge_steps(ours: _Entry, theirs: _Entry, path: str) -> None:
        (our_step,) = _items(ours.value)
        steps = list(_items(theirs.value))
        their_step = next(filter(_is_our_step, steps))
        after = new.text.index("\n", ours.start)
        for step in steps:
            if step is their_step:
                merge_keys(our_step.value, step.value, f"{path}.")
                after = new.end_of(our_step)
            else:
                insert(step, after, our_step.column - 2, dash="- ")

    merge_keys(new.root, old.root, "")
    text = new.text
    # From the end, so that earlier positions hold. Of insertions at one position, the first made comes first.
    for start, end, replacement in sorted(edits, key=lambda edit: edit[0])[::-1]:
        text = text[:start] + replacement + text[end:]
    return Merged(text, replaced)


def action_of(workflow: Workflow) -> str:
    """Return what the plan job's step `uses`, or nothing if the workflow has no such step."""
    steps = workflow.find("jobs.plan.steps")
    ours = filter(_is_our_step, _items(steps.value) if steps else ())
    return next((str(_plain(step.value)["uses"]) for step in ours), "")


def schedule_of(workflow: Workflow) -> str:
    """Return the YAML of the workflow's `schedule` key, indented to stand under `on`, or nothing if it has none."""
    schedule = workflow.find(_SCHEDULE)
    return workflow.source(schedule, 2) if schedule else ""


def _inputs(workflow: Workflow, job: str) -> dict[str, _Entry]:
    """Return the inputs that a job gives the action."""
    steps = workflow.find(f"{job}.steps")
    ours = filter(_is_our_step, _items(steps.value) if steps else ())
    return next((_entries(_entries(step.value)["with"].value) for step in ours), {})


def _entries(node: Node) -> dict[str, _Entry]:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return {key.value: _Entry(value, key.start_mark.index, _end(value), key.start_mark.column) for key, value in pairs}


def _items(node: Node) -> Iterator[_Entry]:
    for item in node.value if isinstance(node, SequenceNode) else ():
        yield _Entry(item, item.start_mark.index, _end(item), item.start_mark.column)


def _end(node: Node) -> int:
    """Return where a value ends. PyYAML lets a block run on to the next key, over the comments that belong to it."""
    if isinstance(node, MappingNode | SequenceNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])
    return int(node.end_mark.index)


def _is_our_step(step: _Entry) -> bool:
    keys = _entries(step.value)
    return "uses" in keys and "with" in keys and "stage" in _entries(keys["with"].value)


def _plain(node: Node) -> Any:
    return yaml.safe_load(yaml.serialize(node))
