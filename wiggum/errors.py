"""The one kind of error that a user is meant to read."""


class UserError(Exception):
    """One line that names the cause and the remedy, and the exit code to leave with."""

    def __init__(self, message: str, code: int = 1, label: str = "Error: ") -> None:
        super().__init__(message)
        self.code, self.label = code, label
