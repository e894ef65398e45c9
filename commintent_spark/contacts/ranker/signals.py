"""The contact ranker's signals."""

from functools import partial

from commintent_spark.contacts import reasons
from commintent_spark.contacts.ranker.shortlists import Shortlists
from commintent_spark.contacts.reasons import Listed
from commintent_spark.kernels.arrays import Arrays, inverse, unit_rows
from commintent_spark.kernels.network import jaccard_index
from commintent_spark.kernels.sparse import row_dots, top_entries
from commintent_spark.learning.signals import Signal, Signals, ignoring_features, where_above

# How many words describe a user's contacts, and how many people most like the user lend their ties.
_CONTACTS_WORDS, _PEERS_BY_WORDS, _PEERS_NAMED_TOGETHER = 600, 20, 30


def features_of(lists: Shortlists) -> Arrays:
    return SIGNALS.features(lists, lists.cells.indptr, lists.is_shortlisted)


def _neighbours(lists: Shortlists) -> Arrays:
    graph, degrees = lists.evidence.graph, lists.evidence.standing.popular.degree
    own, shared = lists.of_user(degrees), lists.dots(graph.known)
    return {
        "count": shared,
        "eq8": shared * inverse(own),
        "jaccard": jaccard_index(shared, own, degrees[lists.candidates]),
        "adamic_adar": lists.dots(graph.known_by_rarity, graph.known),
        "incoming": lists.dots(graph.known_by_rarity, graph.incoming),
        "cosine": lists.dots(graph.profiles),
        "same_targets": lists.dots(graph.out_unit),
        "same_audience": lists.dots(graph.in_unit),
        "via_targets": lists.dots(graph.out_unit, graph.in_unit),
        "walk": lists.at(lists.two_steps),
        "recent_walk": lists.at(lists.two_recent_steps),
    }


def _network(lists: Shortlists) -> Arrays:
    vectors, contacts = lists.evidence.embeddings, lists.evidence.graph.out_steps
    forward, back = lists.cosines(vectors.seekers, vectors.sought), lists.cosines(vectors.sought, vectors.seekers)
    return {
        "walk": lists.at(lists.three_steps),
        "alike": lists.at(lists.like_contacts),
        "factors_cosine": forward,
        "factors": forward * (lists.of_user(vectors.seekers_length) * vectors.sought_length[lists.candidates]),
        "factors_back_cosine": back,
        "factors_back": back * (lists.of_user(vectors.sought_length) * vectors.seekers_length[lists.candidates]),
        "seek_alike_cosine": lists.cosines(vectors.seekers, vectors.seekers),
        "sought_alike_cosine": lists.cosines(vectors.sought, vectors.sought),
        "like_contacts": lists.cosines(vectors.sought, vectors.sought, through=contacts),
        "like_audience": lists.cosines(vectors.seekers, vectors.audience_seekers),
    }


def _peers(lists: Shortlists) -> Arrays:
    return {"address": lists.at(lists.addressed_by_peers), "met": lists.at(lists.met_by_peers)}


def _words(lists: Shortlists) -> Arrays:
    words, graph = lists.evidence.words, lists.evidence.graph
    contacts_words = unit_rows(top_entries(graph.out_steps[lists.users] @ words.profiles, _CONTACTS_WORDS))
    return {
        "cosine": lists.dots(words.profiles),
        "keywords": lists.at(lists.same_keywords),
        "peers": lists.at(top_entries(lists.same_keywords, _PEERS_BY_WORDS) @ graph.out_steps),
        "of_contacts": row_dots(contacts_words, words.profiles, lists.cells),
        "vocabulary": lists.dots(words.vocabulary),
    }


def _places(lists: Shortlists, facet: str) -> Arrays:
    """``eq7`` is the paper's Eq. 7 for one facet, where only an exact match counts. The models weigh the facets."""
    uses = lists.evidence.uses[facet]
    return {
        "eq7": lists.dots(uses.mix, uses.ever),
        "alike": lists.dots(uses.habits),
        "cosine": lists.dots(uses.unit),
        "fresh": lists.dots(uses.habits, uses.fresh),
        "lately": lists.dots(uses.habits, uses.lately),
    }


def _together(lists: Shortlists) -> Arrays:
    uses = lists.evidence.uses["together"]
    peers = top_entries(uses.unit[lists.users] @ uses.back, _PEERS_NAMED_TOGETHER)
    return _places(lists, "together") | {"peers": lists.at(peers @ lists.evidence.graph.out_steps)}


def _reactions(lists: Shortlists) -> Arrays:
    links = lists.evidence.reactions
    return {"to_them": lists.at(links.given[lists.users]), "to_you": lists.at(links.received[lists.users])}


def _follows(lists: Shortlists) -> Arrays:
    given, received = lists.evidence.follows.given, lists.evidence.follows.received
    return {"them": lists.at(given[lists.users]), "you": lists.at(received[lists.users]), "same": lists.dots(given)}


def _context(lists: Shortlists) -> Arrays:
    """The same for everyone on a list. It tells the trees which other features to trust."""
    standing = lists.evidence.standing
    values = {
        "sent": standing.active.count,
        "sent_lately": standing.active.heat1,
        "last": standing.active.last,
        "first": standing.active.first,
        "degree": standing.popular.degree,
        "seeks_lately": standing.meeting.seeks_lately,
        "sought_lately": standing.meeting.sought_lately,
    }
    return {detail: lists.of_user(own) for detail, own in values.items()}


def _of_candidate(lists: Shortlists, facts: object) -> Arrays:
    return {detail: values[lists.candidates] for detail, values in vars(facts).items()}


SIGNALS: Signals[Shortlists, Listed] = Signals(
    Signal(
        "neighbours",
        "shared contacts",
        _neighbours,
        ignoring_features(reasons.mutual_contacts),
        rules={"adamic_adar": "rare contacts in common"},
        standardised=("adamic_adar", "incoming"),
    ),
    Signal(
        "active",
        "their activity",
        lambda lists: _of_candidate(lists, lists.evidence.standing.active),
        rules={"heat1": "who is most active lately"},
        standardised=("heat1",),
    ),
    Signal(
        "popular",
        "their popularity",
        lambda lists: _of_candidate(lists, lists.evidence.standing.popular),
        rules={"people_lately": "who is most addressed lately", "degree": "who is best connected"},
    ),
    Signal(
        "meeting",
        "making new ties",
        lambda lists: _of_candidate(lists, lists.evidence.standing.meeting),
        rules={"sought_lately": "whom strangers have turned to lately"},
        standardised=("sought_lately",),
    ),
    Signal(
        "group",
        "posting in the group",
        partial(_places, facet="group"),
        ignoring_features(reasons.any_group),
        rules={"lately": "who is active in the same groups"},
        standardised=("lately",),
    ),
    Signal(
        "tag",
        "shared tags",
        partial(_places, facet="tag"),
        ignoring_features(reasons.shared_tag),
        rules={"lately": "who is active under the same tags"},
        standardised=("cosine",),
    ),
    Signal(
        "thread",
        "posting in the thread",
        partial(_places, facet="thread"),
        where_above(("eq7", 0, "you have posted in the same thread")),
        rules={"lately": "who is active in the same threads"},
        standardised=("lately",),
    ),
    Signal(
        "words",
        "similar words",
        _words,
        rules={"cosine": "who writes most alike"},
        standardised=("cosine", "keywords", "peers", "vocabulary", "of_contacts"),
    ),
    Signal(
        "network",
        "the wider network",
        _network,
        rules={"walk": "a walk along contacts"},
        standardised=("factors", "walk", "alike"),
    ),
    Signal(
        "peers",
        "similar people's ties",
        _peers,
        rules={"address": "whom similar people address"},
        standardised=("address", "met"),
    ),
    Signal("day", "active on the same days", partial(_places, facet="day"), standardised=("lately",)),
    Signal(
        "together",
        "mentioned together",
        _together,
        where_above(("eq7", 0, "you have been mentioned in the same post")),
        standardised=("cosine",),
    ),
    Signal(
        "reacted",
        "reactions and reposts",
        _reactions,
        where_above(
            ("to_them", 0, "you have reacted to or shared their posts"),
            ("to_you", 0, "they have reacted to or shared your posts"),
        ),
    ),
    Signal(
        "follows",
        "follows",
        _follows,
        where_above(
            ("them", 0, "you follow them"),
            ("you", 0, "they follow you"),
            ("same", 0, "you follow some of the same people"),
        ),
    ),
    Signal("context", "the person's own situation", _context),
)
