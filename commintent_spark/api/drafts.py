"""Training a model of mentions and answers, and asking it about many drafts."""

from pyspark.sql import DataFrame

from commintent_spark.api.inputs import dataset_and_settings
from commintent_spark.data.dataset import Dataset
from commintent_spark.data.discovery import PathLike, discover_drafts
from commintent_spark.data.drafts import Drafts, read_drafts
from commintent_spark.drafts import training
from commintent_spark.drafts.answers import ASKED_FOR_EACH
from commintent_spark.drafts.answers.unanswered import route_unanswered
from commintent_spark.drafts.batch import Batch
from commintent_spark.drafts.mentions import DEFAULT_METHOD
from commintent_spark.drafts.predictor import ANSWERS, MENTIONS
from commintent_spark.drafts.suggester import Suggester
from commintent_spark.errors import UserError, check_top
from commintent_spark.settings.overrides import SettingsLike


def train(data: Dataset | DataFrame, method: str = DEFAULT_METHOD, *, settings: SettingsLike = None) -> Suggester:
    """Fit a model of mentions and of answers, or of whichever the archive has examples of.

    It can be saved, asked about one draft, or passed to :func:`suggest` and :func:`route`.

    Args:
        data: A dataset, or one DataFrame of posts or interactions.
        method: For mentions: ``ranker``, ``svm`` or a baseline's name.
    """
    dataset, chosen = dataset_and_settings(data, settings, "train")
    with dataset.scratch.temporary() as scratch:
        return Suggester(*training.train(dataset, method, chosen, scratch))


def suggest(
    model: Suggester | PathLike,
    drafts: DataFrame | PathLike | Drafts,
    history: Dataset | DataFrame,
    *,
    top: int = 10,
    at_least: float | None = None,
    settings: SettingsLike = None,
) -> DataFrame:
    """Rank whom each draft should mention, from the part of ``history`` that is strictly before it.

    Args:
        model: What :func:`train` returned, or a saved model's folder.
        drafts: ``post_id, author, created_at``, and any of ``text, group, thread_id, hashtags``.
        history: The whole archive, not only the posts since training.
        at_least: Keep only rows whose ``probability`` is this or more.

    Returns:
        ``post_id, candidate, rank, score, probability, reason``. ``svm`` adds its six features, untransformed.
        ``candidate_name`` is added if any display name is known.
    """
    if drafts is None:
        raise UserError("suggest needs drafts. Only route finds its own.")
    return _lists(MENTIONS, model, drafts, history, top, at_least, settings, "suggest")


def route(
    model: Suggester | PathLike,
    drafts: DataFrame | PathLike | Drafts | None,
    history: Dataset | DataFrame,
    *,
    top: int | None = None,
    at_least: float | None = None,
    settings: SettingsLike = None,
) -> DataFrame:
    """Rank who will answer each question. It takes and gives the same as :func:`suggest`.

    Args:
        drafts: The questions. None means the history's recent unanswered ones, shared out under ``route.most_each``.
        top: 10 by default, and 3 for unanswered questions.
    """
    call, usual = ("route without drafts", ASKED_FOR_EACH) if drafts is None else ("route", 10)
    return _lists(ANSWERS, model, drafts, history, usual if top is None else top, at_least, settings, call)


def _lists(
    task: str,
    model: Suggester | PathLike,
    drafts: DataFrame | PathLike | Drafts | None,
    history: Dataset | DataFrame,
    top: int,
    at_least: float | None,
    settings: SettingsLike,
    call: str,
) -> DataFrame:
    check_top(top)
    loaded = model if isinstance(model, Suggester) else Suggester.load(model)
    trained, memory = loaded.model, loaded.memory
    predictor = trained.predictor(task, at_least)
    dataset, chosen = dataset_and_settings(history, settings, call)
    with dataset.scratch.temporary() as scratch:
        if drafts is not None and not isinstance(drafts, Drafts):
            source = drafts if isinstance(drafts, DataFrame) else discover_drafts(drafts, chosen)
            drafts = read_drafts(scratch.spark, source, chosen, scratch)
        batch = Batch.of(trained.adjusted(chosen), predictor, memory, dataset, scratch)
        if drafts is None:
            return route_unanswered(batch, chosen.route, top, at_least)
        return batch.for_drafts(drafts, top, at_least)
