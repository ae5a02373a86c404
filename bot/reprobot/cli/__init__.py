"""The `reprobot` command."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from reprobot_core.errors import Fault
from reprobot_core.text import printable

# Each is a module here with `configure(parser)` and `run(arguments) -> int`. Only the one in use is imported.
COMMANDS = {
    "extract": "show the script that a report holds, or what it lacks",
    "triage": "run a report across torch versions and settings, and print the comment",
    "minimize": "shrink a report's script while it still shows the symptom",
    "init": "write the workflows and the config into a repository",
    "doctor": "check that this machine can be a runner",
    "stats": "compare the bot's verdicts with maintainers' outcomes",
    "sweep": "run a folder of reports or a repository's open issues, and write a page to work from",
    "benchmark": "time forked runs against a new process for each",
}


class _PrintVersion(argparse.Action):
    """Looks the version up only on request, since importing `importlib.metadata` would slow every command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"reprobot {version('reprobot')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="reprobot", description="Triage PyTorch bug reports by running them.")
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show reprobot's version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = importlib.import_module(f"{__name__}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    try:
        code: int = arguments.run(arguments)
    except Fault as fault:
        print(f"reprobot: {printable(str(fault))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Whoever read the output has had enough, as `head` does. Python would fail again flushing it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return code
