"""`recgauge serve`."""

import os
import subprocess

import typer

from recgauge._local import server_command

_EXAMPLES = """
examples:
  recgauge serve
  recgauge serve --host 0.0.0.0 --tls-cert server.pem --tls-key server.key \\
      --token-file tokens"""


def serve(context: typer.Context) -> None:
    """Run the gRPC server."""
    command = server_command(context.args)
    if {"-h", "--help"}.intersection(context.args):
        status = subprocess.call(command)
        print(_EXAMPLES)
        raise typer.Exit(status)
    # The server replaces this process, so that signals reach it.
    os.execv(command[0], command)
