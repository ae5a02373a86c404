"""Turns a report into a plan of what to run."""

from dataclasses import replace

from reprobot.planning.cells import cells_for
from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.pythons import choose_python, with_oldest_python
from reprobot.planning.releases import Release
from reprobot.planning.targets import choose_targets, resolve
from reprobot_core.errors import Fault
from reprobot_core.plan import Cell, Plan
from reprobot_core.report import Need, Report, Script
from reprobot_core.versions import order

MOST_RUNS = 2000


def plan(report: Report, defaults: Defaults, options: Options, releases: tuple[Release, ...]) -> Plan:
    """Return the plan for a report. If nothing can run, it has no cells, and its report's status says why."""
    if report.status != "runnable":
        return Plan(report, request=options.request)
    devices = options.devices or defaults.devices
    if absent := set(devices) - set(defaults.devices):
        raise Fault(f"There is no runner for {absent.pop()}", "Give it runner labels in the config, or leave it out.")
    main, *others = report.scripts
    needs = _needs(main, defaults)
    if needs or not any(cells_for(0, main, "", devices, options)):
        needs += [Need("device", main.device.upper())] if main.device not in devices else []
        return Plan(replace(report, status="unsupported", needs=tuple(needs)), request=options.request)
    runnable = (main, *(script for script in others if not _needs(script, defaults)))
    scripts = tuple(with_oldest_python(_with_variables(script, options)) for script in runnable)
    report = replace(report, scripts=scripts)
    python = choose_python(report, defaults, options)
    targets = choose_targets(report, defaults, options, releases, python)
    bisectable = tuple(filter(python.can_parse_on, _bisectable(defaults, options, releases)))
    cells = [
        cell
        for target in targets
        for index, script in enumerate(scripts)
        for cell in cells_for(index, script, target.name, devices, options)
    ]
    repeat = options.repeat or defaults.repeat
    allowed = dict(defaults.packages)
    return Plan(
        report=report,
        targets=targets,
        cells=_within(list(dict.fromkeys(cells)), min(defaults.most_cells, MOST_RUNS // repeat)),
        packages=tuple(sorted({allowed[name] for script in scripts for name in script.imports})),
        timeout=options.timeout or defaults.timeout,
        repeat=repeat,
        investigations=defaults.investigations if options.investigate else (),
        requested=options.requested,
        budget=defaults.budget,
        releases=bisectable,
        release_pythons=tuple((name, minor) for name in bisectable if (minor := python.for_torch(name))),
        latest=releases[-1].version if releases else "",
        settings=defaults.settings,
        request=options.request,
        stated=options.symptom,
    )


def _with_variables(script: Script, options: Options) -> Script:
    if not options.variables:
        return script
    return replace(script, variables=tuple((dict(script.variables) | dict(options.variables)).items()))


def _needs(script: Script, defaults: Defaults) -> list[Need]:
    needs = [Need("package", name) for name in script.imports if name not in dict(defaults.packages)]
    needs += [Need("ranks", str(script.ranks))] if script.ranks > defaults.settings.limits.ranks else []
    return [*needs, Need("test-tree")] if script.test_command and defaults.settings.test_tree is None else needs


def _within(cells: list[Cell], most: int) -> tuple[Cell, ...]:
    """Return at most `most` cells, dropping further scripts and other settings before those the verdict rests on."""
    essential = sum(cell.script == 0 and cell.as_written for cell in cells)
    if max(essential, 1) > most:
        raise Fault(
            f"That is {essential or len(cells)} cells, and at this number of runs the limit is {most}",
            "Ask for fewer versions or fewer runs.",
        )
    kept = set(sorted(cells, key=lambda cell: (cell.script, not cell.as_written))[:most])
    return tuple(cell for cell in cells if cell in kept)


def _bisectable(defaults: Defaults, options: Options, releases: tuple[Release, ...]) -> tuple[str, ...]:
    names = tuple(release.version for release in releases)
    if options.torch or options.pythons:
        return ()
    if options.bisect_range:
        low, high = sorted(order(resolve(name, releases)) for name in options.bisect_range)
        return tuple(name for name in names if low <= order(name) <= high)
    return names if defaults.pick_versions else ()
