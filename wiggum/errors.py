"""The one kind of error that a user is meant to read."""


class UserError(Exception):
    """The message is one line that names the cause and the remedy. wiggum prints it and exits with `code`."""

    def __init__(self, message: str, code: int = 1, label: str = "Error: ") -> None:
        super().__init__(message)
        self.code = code
        self.label = label
