"""What the client raises."""


class Error(Exception):
    """A call failed. Match on `reason`, never on the text.

    `table`, `column` and `row` give the place at fault, where there is one. Rows count from 1, without the header.
    """

    def __init__(
        self,
        message: str,
        *,
        reason: str = "",
        table: str = "",
        column: str = "",
        row: int | None = None,
        request_id: str = "",
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.table = table
        self.column = column
        self.row = row
        self.request_id = request_id


class InvalidInput(Error):
    """The request is at fault. The message names the place and the cure."""


class ServerError(Error):
    """The server could not be started or reached, refused the caller, or failed."""
