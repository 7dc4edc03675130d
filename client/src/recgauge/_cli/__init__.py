"""The command line. Its modules import gRPC and NumPy only once a command runs."""

import os
import sys

from recgauge._cli import head_start


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    head_start.begin(sys.argv[1:])
    from recgauge._cli.application import run  # Imported late, so that a private server starts meanwhile.

    run()
