"""The list of commands, and how a command's error becomes a message and an exit status."""

import gc
import io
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
    policies,
    report,
    serve,
    simulate,
    split,
    validate,
)
from recgauge._cli.options import Command
from recgauge._cli.pipes import outliving_its_reader
from recgauge._errors import Error, InvalidInput
from recgauge._text import printable

app = typer.Typer(
    help="Evaluate recommender systems, with an honest interval on every number.",
    epilog="Start with `recgauge demo`. `recgauge COMMAND --help` has examples.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command, summary in {
    demo.demo: "Split ratings, or synthetic data, and score the baselines.",
    evaluate.evaluate: "Score one system.",
    compare.compare: "Say whether one is really better, offline or in an A/B test.",
    policies.policies: "Say what a policy would have earned, from a log.",
    plan.plan: "Say how many users an A/B test needs.",
    validate.validate: "Say which offline metric foretold past A/B tests.",
    split.split: "Hold out interactions, and audit the split for leaks.",
    perturb.perturb: "Copy training data, with fake profiles, noise or fewer rows.",
    simulate.simulate: "Write synthetic data and the output of made-up models.",
    metrics.metrics: "List the metrics and conventions.",
    explain.explain: "Define a metric, and show why other libraries differ.",
    report.report: "Draw a saved reply as a page, or export its tables.",
    health.health: "Check that a server is serving.",
}.items():
    app.command(cls=Command, short_help=summary)(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False)(
    serve.serve
)


def run() -> None:
    """Run the command that the process's arguments name."""
    sys.stdout, sys.stderr = outliving_its_reader(sys.stdout), outliving_its_reader(sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the locale cannot spell must not end the run, nor spoil the JSON.
        sys.stdout.reconfigure(encoding="utf-8" if "--json" in sys.argv else None, errors="backslashreplace")
    try:
        app(prog_name="recgauge")
    except Error as error:
        lines = str(error).split("\n")
        if error.request_id:
            lines.append(f"(request {error.request_id})")
        print("error:", "\n".join(map(printable, lines)), file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInput) else 3)
    finally:
        gc.freeze()  # Otherwise the exit waits for the collector to scan every module.
