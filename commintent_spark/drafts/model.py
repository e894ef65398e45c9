"""A trained model, and the history that it has seen."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from commintent_spark.data.rules.suppression import Suppression
from commintent_spark.drafts.constants import Constants
from commintent_spark.drafts.encoder import Encoder
from commintent_spark.drafts.history import History
from commintent_spark.drafts.people import People
from commintent_spark.drafts.places import Places
from commintent_spark.drafts.predictor import ANSWERS, MENTIONS, Predictor
from commintent_spark.drafts.recent_posts import RecentPosts
from commintent_spark.errors import Unsupported, UserError
from commintent_spark.kernels.arrays import Ints
from commintent_spark.settings import Settings
from commintent_spark.settings.overrides import changes
from commintent_spark.text.terms import Tokenizer
from commintent_spark.text.topics import Topics

NO_EXAMPLES = {
    MENTIONS: "The archive has no mentions: no post or dated interaction mentions anyone but its author. Check the "
    "mentions column, or that the @names in the text are ids or users' names. `train --method last-speaker` "
    "needs none.",
    ANSWERS: "The archive has no answered questions: nobody replies, within a week, in a thread that someone else "
    "opened without naming anyone. Check the thread_id or reply_to_post column.",
}


@dataclass(frozen=True)
class Model:
    """What training fixes."""

    predictors: Mapping[str, Predictor]
    """By task, for those that the archive had examples of."""
    topics: Topics
    settings: Settings
    constants: Constants
    suppression: Suppression
    trained_until: int
    """In microseconds."""
    keeps_words: bool
    """Whether its history notes who uses which words. Only the rankers need that."""
    keeps_questions: bool
    derives_threads: bool
    """Whether a post without a thread is in its parent's, or else opens one."""
    uses_undated: bool
    """Whether it goes by follower counts, and by follows and interactions without a time."""

    def predictor(self, task: str, at_least: float | None = None) -> Predictor:
        """Raises ``Unsupported`` if it cannot do the task, or cannot say who is ``at_least`` so likely."""
        if at_least is not None and not (isinstance(at_least, int | float) and 0 <= at_least <= 1):
            raise UserError(f"at_least is {at_least!r}, but must be a probability from 0 to 1.")
        is_old = not all(each.calibration for each in self.predictors.values())
        if is_old and (at_least is not None or task not in self.predictors):
            raise Unsupported("This model is from before there were answers and probabilities. Train it again.")
        if task not in self.predictors:
            raise Unsupported(f"This model knows nothing of {task}. {NO_EXAMPLES[task]}")
        return self.predictors[task]

    def notes_of(self, task: str) -> dict[str, Any]:
        return self.predictors[task].notes if task in self.predictors else {}

    def encoder(self, people: People, is_live: bool = False) -> Encoder:
        """A live one holds on to no text."""
        constants = self.constants
        tokenizer = Tokenizer(constants.stop_words, constants.stemmer) if is_live else constants.tokenizer()
        return Encoder(self.topics, people, constants, self.keeps_words or self.topics.count > 0, tokenizer)

    def empty_history(self) -> History:
        return History(self.settings, self.constants, self.topics.count, self.keeps_words, self.keeps_questions)

    def leaves_out(self, spelling: str, people: People) -> bool:
        """Whether an id or name is that of someone who opted out. Those who are known never have."""
        return spelling not in people.numbers and self.suppression.has_person_or_alias(spelling)

    def adjusted(self, asked: Settings) -> "Model":
        """With those settings of ``asked`` that can change after training. Any other that it sets must agree."""
        if changes(asked.graph, self.settings.graph) or changes(
            asked.mentions, self.settings.mentions, but="embedding_model"
        ):
            raise UserError("The graph.* and mentions.* settings are fixed at training. Train again to change them.")
        sections = {
            name: getattr(self.settings, name).model_copy(
                update={key: value for key, value in section if key in section.model_fields_set}
            )
            for name, section in (("input", asked.input), ("privacy", asked.privacy), ("suggest", asked.suggest))
        }
        return replace(self, settings=self.settings.model_copy(update=sections)).without((), self.suppression)

    def without(self, spellings: Iterable[str], suppression: Suppression) -> "Model":
        """A model that holds none of these ids and names, and goes on leaving out those in ``suppression``."""
        allow = self.settings.suggest.allow
        suggest = self.settings.suggest.model_copy(
            update={"allow": allow and tuple(name for name in allow if not suppression.has_person_or_alias(name))}
        )
        return replace(
            self,
            topics=self.topics.without(
                terms_of_names(spellings, Tokenizer(self.constants.stop_words, self.constants.stemmer))
            ),
            settings=self.settings.model_copy(update={"suggest": suggest}),
            suppression=suppression,
        )


@dataclass(frozen=True)
class Memory:
    """What changes with each new post."""

    people: People
    places: Places
    history: History
    recent: RecentPosts

    def only(self, kept: Ints, model: Model) -> "Memory":
        history = model.empty_history().restore(self.history.dump(kept))
        history.checksum = 0
        return Memory(self.people.only(kept), self.places, history, RecentPosts(self.recent.dump(kept)))


def terms_of_names(spellings: Iterable[str], tokenizer: Tokenizer | None = None) -> set[str]:
    tokenizer = Tokenizer() if tokenizer is None else tokenizer
    return {term for name in spellings for term in (name.lower(), *tokenizer.terms(name.lstrip("@")))}
