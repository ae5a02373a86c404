"""Looks up who is a maintainer. It asks the permission endpoint, since `author_association` is no permission."""

from reprobot.github.repository import Repository
from reprobot_core.errors import Fault

# Keeps a sweep over many reporters within the hour's requests.
_MOST_LOOKUPS = 300


class RoleUnknown(Fault):
    """A role lookup failed. Neither answer is safe to assume: "no" would drop a maintainer's script or outcome."""


class Roles:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._known: dict[str, bool] = {}

    def is_maintainer(self, login: str) -> bool:
        """Return whether `login` has the triage role or higher. Raise `RoleUnknown` if GitHub does not say."""
        if login not in self._known:
            if len(self._known) >= _MOST_LOOKUPS:
                raise RoleUnknown(f"This job has looked up {_MOST_LOOKUPS} people's roles", "Run the issue by itself.")
            try:
                self._known[login] = self._repository.may_triage(login)
            except Fault as fault:
                raise RoleUnknown(f"{login}'s role is unknown: {fault.cause}", fault.remedy) from fault
        return self._known[login]
