"""`recgauge serve`."""

import os

import typer

from recgauge._local import server_command


def serve(context: typer.Context) -> None:
    """Run the gRPC server."""
    # The server replaces this process, so that signals reach it.
    command = server_command(context.args)
    os.execv(command[0], command)
