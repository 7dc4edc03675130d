"""The command line. Its modules import gRPC and NumPy only once a command runs."""

import os
import sys

import typer

from recgauge._cli import (
    compare,
    demo,
    evaluate,
    explain,
    health,
    metrics,
    perturb,
    plan,
    report,
    serve,
    simulate,
    split,
)
from recgauge._errors import Error, InvalidInput

app = typer.Typer(
    help="Evaluate recommender systems, with an honest interval on every number.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    evaluate.evaluate,
    compare.compare,
    plan.plan,
    plan.plan,
    split.split,
    perturb.perturb,
    simulate.simulate,
    metrics.metrics,
    explain.explain,
    report.report,
):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False)(
    serve.serve
)
app.command()(health.health)


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        app(prog_name="recgauge")
    except Error as error:
        from recgauge._show.terminal import printable

        lines = [*str(error).split("\n"), *([f"(request {error.request_id})"] if error.request_id else [])]
        print("error:", "\n".join(map(printable, lines)), file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInput) else 3)
