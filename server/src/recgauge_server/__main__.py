"""`python -m recgauge_server`, which is what `recgauge serve` runs."""

import logging
import os
import signal
import sys
import warnings

from recgauge_server.serving.installation import check_numpy
from recgauge_server.serving.settings import CannotStart, Settings, read_settings
from recgauge_server.serving.starting import assume_a_home, quick_imports, writable_data_dir


def main() -> None:
    """Reads the settings and serves. Exits with status 2 if the server cannot start."""
    assume_a_home()
    try:
        status = _serve(read_settings())
    except CannotStart as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    # A handler that outlasted the drain would keep a normal exit waiting.
    logging.shutdown()
    os._exit(status)


def _serve(settings: Settings) -> int:
    """Sets up signals and logging, serves, and returns the exit status."""
    for number in (signal.SIGTERM, signal.SIGINT):  # Until it serves, there is nothing to drain.
        signal.signal(number, lambda *_: os._exit(0))
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # After each dot product, OpenBLAS's idle threads would spin for a tenth of a second on cores that ours need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    check_numpy()
    # Imported late, so that --help and a mistyped option answer at once.
    with quick_imports(needs_pandas=bool(settings.scheduler)):
        from recgauge_server.serving import process
        from recgauge_server.transport.journal import JsonLines, log_warning

    log = logging.StreamHandler()
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[log])
    logging.getLogger("recgauge_server").setLevel(settings.log_level)
    if settings.private:
        process.die_with_parent(settings)
    else:
        log.setFormatter(JsonLines())
        warnings.showwarning = log_warning  # type: ignore[assignment]
    with writable_data_dir(settings) as usable:
        return process.serve(usable)


if __name__ == "__main__":
    main()
