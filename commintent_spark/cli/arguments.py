"""The command line's grammar. It imports nothing heavy, so that ``--help`` is instant."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from commintent_spark import __version__, contacts, evaluation
from commintent_spark.contacts.introductions import DEFAULT_EACH
from commintent_spark.drafts import answers, mentions

_TOP = 10
_ONE_DRAFT = ("author", "text", "group", "thread", "at", "json")
_MANY_DRAFTS = ("drafts", "history", "out")
_READING = ("format", "since", "until")


def parse(arguments: Sequence[str] | None) -> Namespace:
    """``action`` names the function in this package that does the work. A mistake exits with status 2."""
    parser = ArgumentParser(
        prog="commintent",
        description="Predict which strangers a person will want to talk to, whom a draft should @mention, and who "
        "will answer a question.",
    )
    parser.add_argument("--version", action="version", version=f"commintent {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(action: str, summary: str, within: Any = commands) -> ArgumentParser:
        added = within.add_parser(action.partition(".")[2].removeprefix("evaluate_"), help=summary, description=summary)
        added.set_defaults(action=action)
        added.add_argument("--config", metavar="FILE", help="settings in TOML")
        added.add_argument(
            "--set", metavar="KEY=VALUE", action="append", default=[], help="one setting; may be repeated"
        )
        added.add_argument("--quiet", action="store_true", help="show no progress")
        return added

    run = command("reports.run", "recommend, introduce, train, route, evaluate and analyse, with one report")
    demo = command("reports.demo", "run on a synthetic community")
    recommend = command("contacts.recommend", "rank strangers for each user")
    introduce = command("introductions.introduce", "pair active people with strangers, and write each a message")
    weekly = command("weekly.weekly", "add a week's new lists or introductions to a catalog table")
    followup = command("introductions.followup", "count the introduced pairs who went on to talk")
    train = command("models.train", "fit a model of whom to mention and who will answer")
    suggest = command("models.suggest", "rank whom to mention, in one draft or in many")
    route = command("models.route", "rank who will answer one question, many, or an archive's unanswered ones")
    serve = command("serve.serve", "offer a model over HTTP")
    evaluate = commands.add_parser("evaluate", help="compare methods on your own data")
    tasks = evaluate.add_subparsers(required=True, metavar="TASK")
    test_contacts = command("reports.evaluate_contacts", "compare ways to predict new contacts", tasks)
    test_mentions = command("reports.evaluate_mentions", "compare ways to predict mentions", tasks)
    test_answers = command("reports.evaluate_answers", "compare ways to predict who answers", tasks)
    analyze = command("reports.analyze", "describe the network")
    ingest = command("archives.ingest", "convert an archive into clean tables, with an audit")
    generate = command("archives.generate", "write a synthetic community")

    readers = (run, recommend, introduce, followup, train, test_contacts, test_mentions, test_answers, analyze, ingest)
    for reader in (*readers, weekly):
        reader.add_argument(
            "input", metavar="INPUT", nargs="+", help="a file, folder, URI or table:NAME; several merge"
        )
    for writer in (*readers, generate):
        writer.add_argument("--out", metavar="DIR", required=True, help="a folder or URI to write in")
    demo.add_argument("--out", metavar="DIR", default="demo", help="default: %(default)s")
    _add_drafts(suggest, has_threads=True)
    _add_drafts(route, has_threads=False)
    _add_serve(serve)
    for reader in (*readers, weekly, suggest, route):
        reader.add_argument("--format", help="such as slack, mbox or csv, if it is not recognised")
        reader.add_argument("--since", metavar="TIME", help="use events from this time on, such as 2024-01-31")
        reader.add_argument("--until", metavar="TIME", help="use events strictly before this time")
    for ranker in (run, recommend, introduce, weekly, demo):
        _add_method(ranker, contacts.METHODS, contacts.DEFAULT_METHOD)
    _add_method(train, mentions.METHODS, mentions.DEFAULT_METHOD)
    for ranker in (run, recommend, weekly, demo, suggest):
        ranker.add_argument("--top", metavar="N", type=_positive, help=f"the length of each list (default: {_TOP})")
    route.add_argument(
        "--top",
        metavar="N",
        type=_positive,
        help=f"the length of each list (default: {_TOP}, and {answers.ASKED_FOR_EACH} for unanswered questions)",
    )
    for pairer in (introduce, weekly):
        pairer.add_argument("--each", metavar="N", type=_positive, help=f"partners for each (default: {DEFAULT_EACH})")
    weekly.add_argument("--introduce", action="store_true", help="make introductions in place of lists")
    followup.add_argument(
        "--shown",
        metavar="TABLE",
        action="append",
        required=True,
        help="a DIR that `introduce` wrote, or table:SCHEMA.introductions_shown; may be repeated",
    )
    recommend.add_argument(
        "--user", metavar="NAME", action="append", default=[], help="only this id or name; may be repeated"
    )
    for ranker in (recommend, introduce, weekly):
        ranker.add_argument(
            "--exclude",
            metavar="PAIRS",
            action="append",
            default=[],
            help="pairs to leave out, such as an earlier DIR; may be repeated",
        )
    weekly.add_argument(
        "--date", type=date.fromisoformat, default=date.today(), help="any day of the week; today by default"
    )
    _add_evaluate(test_contacts, contacts.METHODS, "the ten schemes by lambda and the grid search")
    _add_evaluate(test_mentions, mentions.METHODS, "leaving out each feature")
    _add_methods(test_answers, answers.EVALUATED)
    for splitter in (run, test_mentions):
        splitter.add_argument(
            "--split-by", metavar="COLUMN", help="split mentions by this column of users, not by group"
        )
    _add_generate(generate)

    args = parser.parse_args(arguments)
    if args.command in ("suggest", "route"):
        _choose_form(suggest if args.command == "suggest" else route, args)
    if args.command == "weekly" and (args.top if args.introduce else args.each):
        weekly.error("--top is for lists, and --each for --introduce. Leave the other one out.")
    for name, default in {"top": _TOP, "each": DEFAULT_EACH}.items():
        setattr(args, name, getattr(args, name, None) or default)
    args.is_a_job = not args.action.startswith(("draft.", "serve."))
    return args


def _add_method(parser: ArgumentParser, methods: Mapping[str, str], default: str) -> None:
    parser.add_argument(
        "--method", metavar="M", choices=methods, default=default, help=f"{', '.join(methods)} (default: %(default)s)"
    )


def _add_evaluate(parser: ArgumentParser, methods: Mapping[str, str], sweep: str) -> None:
    parser.add_argument("--protocol", choices=evaluation.PROTOCOLS, default="temporal", help="default: %(default)s")
    _add_methods(parser, methods)
    parser.add_argument("--no-sweep", dest="sweep", action="store_false", help=f"skip {sweep}")


def _add_methods(parser: ArgumentParser, methods: Collection[str]) -> None:
    summary = f"{', '.join(methods)}; may be repeated (default: all)"
    parser.add_argument("--method", metavar="M", choices=methods, action="append", help=summary)


def _add_serve(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder that `train` wrote, on this machine")
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, which only this machine can reach")
    parser.add_argument("--port", metavar="N", type=_port, default=8000, help="default: %(default)s")


def _add_drafts(parser: ArgumentParser, has_threads: bool) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder that `train` wrote")
    parser.add_argument("--at-least", metavar="P", type=_probability, help="keep only people who are this likely")
    one = parser.add_argument_group("one draft, without Spark")
    one.add_argument("--author", metavar="NAME", help="an id or name")
    one.add_argument("--text", help="the draft")
    one.add_argument("--group", help="where it will be posted")
    if has_threads:
        one.add_argument("--thread", metavar="ID", help="the thread that it belongs to")
    one.add_argument("--at", metavar="TIME", help="when; now by default")
    one.add_argument("--json", action="store_const", const=True, help="print JSON")
    many = parser.add_argument_group("many drafts, on Spark")
    many.add_argument("--drafts", metavar="FILE", help="a table with post_id, author and created_at")
    many.add_argument("--history", metavar="INPUT", action="extend", nargs="+", help="the whole archive; several merge")
    many.add_argument("--out", metavar="DIR", help="a folder or URI to write in")


def _choose_form(parser: ArgumentParser, args: Namespace) -> None:
    one, many = (
        [name for name in names if getattr(args, name, None) is not None]
        for names in (_ONE_DRAFT, _MANY_DRAFTS + _READING)
    )
    if one and many:
        parser.error(f"--{one[0]} is for one draft, and --{many[0]} for many. Leave one of them out.")
    is_route = args.command == "route"
    needed = _MANY_DRAFTS[is_route:] if many else ("author",)
    if missing := [f"--{name}" for name in needed if getattr(args, name) is None]:
        unanswered = " Without --drafts, the history's unanswered questions are routed." * is_route
        parser.error(
            f"{', '.join(missing)} missing. "
            f"Give --author and --text for one draft, or --drafts, --history and --out for many.{unanswered}"
        )
    if one:
        args.action = f"draft.{args.command}"
    elif args.drafts is None:
        args.top = args.top or answers.ASKED_FOR_EACH


def _add_generate(generate: ArgumentParser) -> None:
    generate.add_argument("--posts", metavar="N", type=_positive, default=100_000, help="default: %(default)s")
    generate.add_argument("--users", metavar="N", type=_positive, default=2_000, help="default: %(default)s")
    generate.add_argument("--days", metavar="N", type=_positive, default=730, help="default: %(default)s")
    generate.add_argument(
        "--busiest-share", metavar="X", type=float, default=0.0, help="an extra share of posts for one user"
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _probability(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a probability from 0 to 1, such as 0.3")
