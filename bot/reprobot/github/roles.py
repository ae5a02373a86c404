"""Who is a maintainer. `author_association` is no permission, so this asks the permission endpoint."""

from reprobot.github.repository import Repository
from reprobot_core.errors import Fault

# So that strangers' commands on old issues cannot use up the hour's requests.
_MOST_LOOKUPS = 300


class Roles:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._known: dict[str, bool] = {}
        self.failures: dict[str, Fault] = {}

    def is_maintainer(self, login: str) -> bool:
        """Triage role and up. A lookup that fails counts as no, and is kept in `failures`."""
        if login not in self._known:
            try:
                if len(self._known) >= _MOST_LOOKUPS:
                    raise Fault(f"This job has looked up {_MOST_LOOKUPS} people's roles", "Run the issue by itself.")
                self._known[login] = self._repository.may_triage(login)
            except Fault as fault:
                self._known[login] = False
                self.failures[login] = fault
        return self._known[login]
