"""``train``, and ``suggest`` and ``route`` for many drafts."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

from pyspark.sql import DataFrame

from commintent_spark.api import drafts as api
from commintent_spark.cli.job import find_inputs, job, workload_of
from commintent_spark.cli.shared import settings_of
from commintent_spark.data.dataset import rejected_rows
from commintent_spark.data.discovery import Inputs, discover_drafts
from commintent_spark.data.drafts import read_drafts
from commintent_spark.drafts.model_file import suppression_in
from commintent_spark.drafts.predictor import ANSWERS, MENTIONS
from commintent_spark.drafts.suggester import MODEL_OUTPUTS, Suggester
from commintent_spark.engine.progress import log
from commintent_spark.engine.storage import Location
from commintent_spark.text.categories import Categories


def train(args: Namespace) -> None:
    settings = settings_of(args)
    inputs = find_inputs(args.input, settings)
    if settings.mentions.topics == "categories":
        # So that a model that cannot be had is refused before Spark starts.
        Categories.load(settings.mentions.embedding_model)
    with job(args, settings, workload_of(inputs), (*MODEL_OUTPUTS, "rejected")) as run:
        data = run.read(with_opt_outs_of(run.out.place, inputs))
        model = api.train(data, args.method)
        model.stage(run.staging)
        run.write_rejected(data.rejected, data.audit.rejected)
        for number, topic in enumerate(model.topics, 1):
            log.info(
                "  Topic %2d: %s", number, ", ".join(dict.fromkeys([*topic["name"].split(", "), *topic["words"][:6]]))
            )


def with_opt_outs_of(model_folder: Location, inputs: Inputs) -> Inputs:
    """Those that the model which is about to be replaced was told of while it ran."""
    requests = suppression_in(model_folder).of_people(only_on_request=True)
    if requests.people:
        log.info("The opt-outs that the model in %s was given still apply", model_folder)
    return replace(inputs, suppression=inputs.suppression.joined(requests))


def suggest(args: Namespace) -> None:
    _write_lists(args, MENTIONS, "suggestions", api.suggest)


def route(args: Namespace) -> None:
    _write_lists(args, ANSWERS, "answerers", api.route)


def _write_lists(args: Namespace, task: str, name: str, make: Callable[..., DataFrame]) -> None:
    settings = settings_of(args)
    model = Suggester.load(args.model)
    # So that what the model cannot do, or a setting that training fixed, is refused before Spark starts.
    predictor = model.model.adjusted(settings).predictor(task, args.at_least)
    inputs, found = find_inputs(args.history, settings), [discover_drafts(args.drafts, settings)] if args.drafts else []
    with job(args, settings, workload_of(inputs, *found), (name, "rejected")) as run:
        drafts = read_drafts(run.spark, found[0], settings, run.scratch) if found else None
        history = run.read(inputs)
        lists = make(model, drafts, history, top=args.top, at_least=args.at_least)
        run.staging.facts |= {f"{task.removesuffix('s')}_method": predictor.name, "top": args.top}
        run.write_table(name, lists, lists.count(), order=("post_id", "rank"))
        rejected, count = history.rejected, history.audit.rejected
        if drafts:
            rejected, count = rejected.unionByName(rejected_rows(drafts.records)), count + drafts.audit.rejected.total()
        run.write_rejected(rejected, count)
