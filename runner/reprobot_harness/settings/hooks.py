"""Hooks that act before a script can: on the import of a module, on a variable, and on a setter."""

from __future__ import annotations

import importlib.util
import os
import sys
from typing import Any, Callable


class _ImportHook:
    def __init__(self) -> None:
        self.waiting: dict[str, list[Callable[[Any], None]]] = {}
        self._searching: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.waiting or name in self._searching:
            return None
        self._searching.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._searching.discard(name)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_then_act(module: Any) -> None:
                execute(module)
                for action in self.waiting.pop(name, []):
                    action(module)

            spec.loader.exec_module = execute_then_act
        return spec


_HOOK = _ImportHook()


def after_import(name: str, action: Callable[[Any], None]) -> None:
    """Call `action(module)` now if the module is loaded, and else as soon as it is."""
    if name in sys.modules:
        action(sys.modules[name])
        return
    if _HOOK not in sys.meta_path:
        sys.meta_path.insert(0, _HOOK)
    _HOOK.waiting.setdefault(name, []).append(action)


def pin_variables(values: dict[str, str | None]) -> None:
    """Set these variables, or unset them for None, and ignore later changes through `os.environ`."""
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value

    def unless_pinned(method: Any) -> Any:
        return lambda self, name, *value: None if name in values else method(self, name, *value)

    kind: Any = type(os.environ)
    kind.__setitem__ = unless_pinned(kind.__setitem__)
    kind.__delitem__ = unless_pinned(kind.__delitem__)


def ignore_calls(owner: Any, *names: str) -> None:
    """Replace those of these setters that this torch has with one that does nothing."""
    for name in names:
        if hasattr(owner, name):
            setattr(owner, name, lambda *arguments, **keywords: None)
