"""The one error that reaches people."""


class Fault(Exception):
    """Something a person can mend. It names the cause and the remedy, and says nothing about a report."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}"
