"""The error that is shown to users."""


class Fault(Exception):
    """A problem that a person can fix, with its cause and remedy. It is never a verdict on a report."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}"
