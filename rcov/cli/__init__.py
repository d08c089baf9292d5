"""The `rcov` command. Each subcommand imports what it needs when it runs, so all start quickly."""

import logging
import signal
import sys

import typer

from rcov.cli import compare, detect, evaluate, report, run, train, ui
from rcov.cli.output import complain
from rcov.errors import InputError

app = typer.Typer(
    help="Learning on covariance matrices.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (run.run, train.train, detect.detect, evaluate.evaluate):
    app.command()(_command)
for _command in (report.report, compare.compare, ui.ui):
    app.command()(_command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so a stopped job shows as killed
    logging.getLogger("rcov").addHandler(handler := logging.StreamHandler())
    logging.getLogger("rcov").propagate = False
    handler.setFormatter(logging.Formatter("rcov: %(message)s"))
    try:
        app()
    except (InputError, OSError) as error:
        complain(str(error))
        sys.exit(1)
