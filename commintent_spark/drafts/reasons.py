"""Phrases that are true of an author and a candidate. Each function gives one for each, or "" where none holds.

They name no group, thread or word, so they tell the author nothing about places that they cannot see.
"""

import math

import numpy as np

from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import has_happened
from commintent_spark.drafts.ledgers.word_users import WordUsers
from commintent_spark.kernels.arrays import Floats, Mask
from commintent_spark.text.wording import PHRASES_IN_A_REASON, addressed_by, ago, counted, joined

# Cosines of topic counts are seldom near 0, so a lower one is no likeness to speak of.
_ALIKE, _POSTS_FOR_A_HABIT = 0.5, 3
# The share of a draft's words, weighted by rarity, that someone must have used. Filler words alone stay below it.
_MUCH_OF_A_DRAFT = 0.35


def mentioned(features: Features) -> list[str]:
    return [
        ""
        if not count
        else f"you mentioned them {ago(age)}"
        if count <= 1
        else f"you mentioned them {counted(math.ceil(count), 'time')}, last {ago(age)}"
        for count, age in zip(features.mentions.tolist(), features.mention_age.tolist(), strict=True)
    ]


def interacted(features: Features) -> list[str]:
    return [
        often or ("you have interacted with them before" if total else "")
        for often, total in zip(mentioned(features), features.interaction.tolist(), strict=True)
    ]


def shared_neighbours(features: Features) -> list[str]:
    noun = "connection" if len(features.history.follows) else "contact"
    return [f"{counted(count, noun)} in common" if count else "" for count in features.common_neighbours.tolist()]


def audience(features: Features) -> list[str]:
    are_followers = ~np.isnan(features.people.facts["followers"][features.candidates]) | bool(
        len(features.history.follows)
    )
    return [
        counted(count, "follower") if count and followers else addressed_by(count)
        for count, followers in zip(features.mis.tolist(), are_followers.tolist(), strict=True)
    ]


def shared_interests(features: Features) -> list[str]:
    """A post or two can fall in a topic by chance."""
    posts = features.history.people["topics"][np.append(features.candidates, features.draft.author)].sum(axis=1)
    holds = (features.uuim >= _ALIKE) & (np.minimum(posts[:-1], posts[-1]) >= _POSTS_FOR_A_HABIT)
    return ["you post on similar topics" if each else "" for each in holds.tolist()]


def on_topic(features: Features) -> list[str]:
    """One stray word gives even an alien draft a topic, so they must have used its words too."""
    holds = (features.tutm >= _ALIKE) & _covers_the_draft(features, features.history.writers)
    return ["they post on this draft's topics" if each else "" for each in holds.tolist()]


def same_words(features: Features) -> list[str]:
    holds = _covers_the_draft(features, features.history.writers)
    return ["they have used key words from this draft" if each else "" for each in holds.tolist()]


def addressed_with_words(features: Features) -> list[str]:
    holds = _covers_the_draft(features, features.history.addressees)
    return ["they have been addressed with key words from this draft" if each else "" for each in holds.tolist()]


def _covers_the_draft(features: Features, users: WordUsers) -> Mask:
    words = features.draft.words
    weights = features.history.writers.rarity(words) ** 2
    return weights @ users.has_used(features.candidates, words) > _MUCH_OF_A_DRAFT * weights.sum()


def spoke_in_thread(features: Features) -> list[str]:
    return happened("posted in this thread", features.thread_age)


def spoke_in_group(features: Features) -> list[str]:
    return happened("posted here", features.group_age)


def got_in_touch(features: Features) -> list[str]:
    return happened("they got in touch with you", features.age("pairs", "heard"))


def was_active(features: Features) -> list[str]:
    return happened("was active", features.idle)


def spoke(features: Features) -> list[str]:
    return [there or here for there, here in zip(spoke_in_thread(features), spoke_in_group(features), strict=True)]


def whatever_holds(features: Features) -> list[str]:
    """Never empty: what links the candidate to this author or place, and failing that, what they have done."""
    addressers = features.history.contacts.ties["in"].sizes(features.candidates)
    phrases = (
        spoke(features),
        interacted(features),
        shared_neighbours(features),
        list(map(addressed_by, addressers)),
        was_active(features),
    )
    return [reason or "a member who has yet to post" for reason in joined(*phrases, most=PHRASES_IN_A_REASON)]


def happened(what: str, ages: Floats) -> list[str]:
    return [f"{what} {ago(age)}" if has_happened(age) else "" for age in ages.tolist()]
