"""`reprobot sweep`: tries the bot on a repository's open issues, on this machine. It posts nothing."""

import argparse
import json
import sys
from collections import Counter
from itertools import islice
from pathlib import Path

from reprobot import config as configuration
from reprobot.cli import local
from reprobot.config import Config
from reprobot.github.records import Issue
from reprobot.github.repository import Gone, Repository
from reprobot.github_source import complete_thread, connect
from reprobot.judging.judge import judge
from reprobot.planning.options import Options
from reprobot.rendering.comment import render
from reprobot.rendering.markdown import code
from reprobot_core.errors import Fault
from reprobot_core.text import printable

_FORMAT = 1


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("repository", metavar="OWNER/REPO")
    add("--issues", type=local.count(100_000), metavar="N", help="how many to try (default: the config's sweep.issues)")
    add("--out", type=Path, default=Path("reprobot-sweep"), metavar="FOLDER", help="where the report goes")
    add("--config", type=Path, metavar="FILE", help="a reprobot.yml")


def run(arguments: argparse.Namespace) -> int:
    config, repository = configuration.load(arguments.config), connect(arguments.repository)
    folder = arguments.out / repository.name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        done = {number for number, answer in _answers(folder).items() if answer["verdict"] != "error"}
        fresh = (issue for issue in repository.open_issues() if issue.number not in done)
        try:
            for issue in islice(fresh, arguments.issues or config.sweep.issues):
                _try(repository, issue, config, folder)
        finally:
            (folder / "README.md").write_text(_report(repository.name, folder), encoding="utf-8")
    except OSError as error:
        raise Fault(f"Cannot write to {folder}: {error.strerror}", "Name another folder with --out.") from None
    print(f"Nothing was posted. The report is {folder / 'README.md'}; the same command carries on from here.")
    return 0


def _try(repository: Repository, issue: Issue, config: Config, folder: Path) -> None:
    print(printable(f"#{issue.number} {issue.title}"), file=sys.stderr)
    try:
        planned = local.plan_here(complete_thread(repository, issue), config.defaults(), Options())
    except Gone:
        return
    results = local.execute(planned)
    verdict = judge(planned, results)
    if comment := render(planned, results, verdict):
        (folder / f"{issue.number}.md").write_text(f"{comment}\n", encoding="utf-8")
    answer = {"format": _FORMAT, "title": issue.title, "verdict": verdict.name, "labels": config.labels_for(verdict)}
    (folder / f"{issue.number}.json").write_text(json.dumps(answer), encoding="utf-8")


def _answers(folder: Path) -> dict[int, dict[str, str]]:
    """Return the saved answers by issue, without any file that an interrupted sweep left unfinished."""
    answers = {}
    for path in folder.glob("*.json"):
        try:
            answer = json.loads(path.read_bytes())
            if answer["format"] == _FORMAT:
                answers[int(path.stem)] = answer
        except (ValueError, KeyError, TypeError):
            continue
    return answers


def _report(name: str, folder: Path) -> str:
    answers = _answers(folder)
    counts = Counter(answer["verdict"] for answer in answers.values())
    lines = [f"# What reprobot would say on {name}", ""]
    for verdict, count in counts.most_common():
        lines += [f"## {verdict}: {count}", ""]
        for number, answer in sorted(answers.items(), reverse=True):
            if answer["verdict"] == verdict:
                link = f"[{number}]({number}.md)" if (folder / f"{number}.md").exists() else str(number)
                labels = f" ({', '.join(map(code, answer['labels']))})" if answer["labels"] else ""
                lines.append(f"- {link} {code(answer['title'])}{labels}")
        lines.append("")
    return "\n".join(lines)
