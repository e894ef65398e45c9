"""The ``commintent`` command. Heavy imports wait until the arguments are known to be good."""

import io
import logging
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence

from commintent_spark import __version__
from commintent_spark.contacts import DEFAULT_METHOD, METHODS
from commintent_spark.errors import UserError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0, or 2 after a mistake of the user's."""
    args = _parser().parse_args(arguments)
    log, handler = logging.getLogger("commintent"), logging.StreamHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.WARNING if args.quiet else logging.INFO)
    try:
        from commintent_spark import commands

        getattr(commands, args.command)(args)
    except (UserError, OSError) as error:
        print(f"commintent: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("commintent: stopped.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
    return 0


def run(*leading: str) -> None:
    """The entry point of the command and, with a command's name, of a job script."""
    # So that a scheduler's stop request cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Without a handler, Py4J logs a stack trace for each call that a signal interrupts.
    logging.getLogger().addHandler(logging.NullHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if status := main([*leading, *sys.argv[1:]]):
        sys.exit(status)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="commintent", description="Predict which strangers a person will want to talk to.")
    parser.add_argument("--version", action="version", version=f"commintent {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, default_out: str | None = None) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.add_argument(
            "--out", metavar="DIR", required=not default_out, default=default_out, help="a folder or URI to write in"
        )
        added.add_argument("--config", metavar="FILE", help="settings in TOML")
        added.add_argument(
            "--set", metavar="KEY=VALUE", action="append", default=[], help="one setting; may be repeated"
        )
        added.add_argument("--quiet", action="store_true", help="show no progress")
        return added

    recommend = command("recommend", "rank strangers for each user")
    ingest = command("ingest", "convert an archive into clean tables, with an audit")
    demo = command("demo", "recommend on a synthetic community", default_out="demo")
    generate = command("generate", "write a synthetic community")

    for reader in (recommend, ingest):
        reader.add_argument(
            "input", metavar="INPUT", nargs="+", help="a file, folder, URI or table:NAME; several merge"
        )
        reader.add_argument("--format", choices=("parquet", "csv", "jsonl", "table"), help="if it is not recognised")
        reader.add_argument("--since", metavar="TIME", help="use events from this time on, such as 2024-01-31")
        reader.add_argument("--until", metavar="TIME", help="use events strictly before this time")
    for ranker in (recommend, demo):
        ranker.add_argument(
            "--method",
            metavar="M",
            choices=METHODS,
            default=DEFAULT_METHOD,
            help=f"{', '.join(METHODS)} (default: %(default)s)",
        )
        ranker.add_argument(
            "--top", metavar="N", type=_positive, default=10, help="the length of each list (default: %(default)s)"
        )
    recommend.add_argument(
        "--user", metavar="NAME", action="append", default=[], help="only this id or name; may be repeated"
    )
    recommend.add_argument(
        "--exclude",
        metavar="PAIRS",
        action="append",
        default=[],
        help="pairs to leave out, such as an earlier DIR; may be repeated",
    )
    generate.add_argument("--posts", metavar="N", type=_positive, default=100_000, help="default: %(default)s")
    generate.add_argument("--users", metavar="N", type=_positive, default=2_000, help="default: %(default)s")
    generate.add_argument("--days", metavar="N", type=_positive, default=730, help="default: %(default)s")
    generate.add_argument(
        "--busiest-share", metavar="X", type=float, default=0.0, help="an extra share of posts for one user"
    )
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)
