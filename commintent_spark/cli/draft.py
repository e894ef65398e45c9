"""``suggest`` and ``route`` for one draft. They start no Spark."""

import json
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from commintent_spark.cli.shared import print_entry, settings_of
from commintent_spark.drafts.suggester import Suggester
from commintent_spark.engine.progress import log


def suggest(args: Namespace) -> None:
    _print_list(args, Suggester.suggest)


def route(args: Namespace) -> None:
    _print_list(args, Suggester.route)


def _print_list(args: Namespace, make: Callable[..., list[dict[str, Any]]]) -> None:
    model = Suggester.load(args.model, settings=settings_of(args))
    author = model.id_of(args.author)
    if model.model.leaves_out(args.author, model.memory.people):
        log.warning("%r has opted out, and gets no list.", args.author)
    elif author is None:
        log.warning("The model knows nobody with the id or name %r, so this is a newcomer's list.", args.author)
    draft = {
        "author": author or args.author,
        "text": args.text,
        "group": args.group,
        "thread_id": getattr(args, "thread", None),
        "created_at": args.at,
    }
    suggestions = make(model, draft, args.top, at_least=args.at_least)
    for column in model.unknown_places(draft):
        log.warning("The model has seen no post in that %s, so it counts for nothing.", column)
    if args.json:
        print(json.dumps(suggestions, indent=2))
        return
    if args.at_least is not None and not suggestions:
        log.info("Nobody has a probability of at least %g.", args.at_least)
    for each in suggestions:
        figure = each.get("probability", each["score"])
        print_entry(each["rank"], each["candidate_name"] or each["candidate"], figure, each["reason"])
