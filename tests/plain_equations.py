"""Eq. 1-9 as the paper writes them: slow, and sharing no code with the product, only its word tables."""

import math
import re
from collections import Counter, defaultdict
from functools import cache

import pyarrow.compute as pc
import pyarrow.parquet as pq
from helpers import ROOT
from nltk import edit_distance
from nltk.stem.snowball import EnglishStemmer

TABLES = ROOT / "commintent_spark/text/data"
STOP_WORDS = set((TABLES / "stop_words.txt").read_text().split())
stem = cache(EnglishStemmer().stem)
table = cache(lambda name: pq.read_table(TABLES / f"wordnet_{name}.parquet"))


@cache
def relations(name):
    found = table("forms").filter(pc.field("form") == re.sub("[ -]", "_", name))["synsets"].to_pylist()
    senses = table("synsets").take(found[0]).to_pylist() if found else []
    return [{lemma for sense in senses for lemma in sense[kind]} for kind in ("synonyms", "hypernyms", "hyponyms")]


def jaccard(a, b):
    return len(a & b) / len(a | b) if a | b else 0


@cache
def name_similarity(a, b):
    a, b = a.lower(), b.lower()
    return max(
        1 - edit_distance(a, b) / max(len(a), len(b)),
        sum(map(jaccard, relations(a), relations(b))) / 3,
        jaccard(set().union(*relations(a)), set().union(*relations(b))),
    )


def hausdorff(first, second, similarity):
    return sum(max(similarity(a, b) for b in second) for a in first) / len(first) if first and second else 0


def with_vectors(posts):
    words = [re.findall(r"\w+", re.sub(r"https?://\S+|[@#]\w+", " ", post["text"] or "").lower()) for post in posts]
    counts = [Counter(stem(word) for word in own if word not in STOP_WORDS) for own in words]
    posts_with = Counter(term for own in counts for term in own)
    for post, own in zip(posts, counts, strict=True):
        weights = {term: n * (math.log((1 + len(posts)) / (1 + posts_with[term])) + 1) for term, n in own.items()}
        length = math.hypot(*weights.values())
        yield post | {"vector": {term: weight / length for term, weight in weights.items()}}


def post_similarity(p, q, options):
    weights = options.facet_weights
    text = sum(weight * q["vector"].get(term, 0) for term, weight in p["vector"].items())
    tags = hausdorff(p["hashtags"], q["hashtags"], name_similarity)
    group = name_similarity(p["group"], q["group"]) if p["group"] and q["group"] else 0
    date = max(0, 1 - abs((p["created_at"].date() - q["created_at"].date()).days) / options.date_span_days)
    time = max(0, 1 - abs((p["created_at"] - q["created_at"]).total_seconds()) / options.time_span_seconds)
    moment = weights.date_share * date + (1 - weights.date_share) * time
    return weights.text * text + weights.tags * tags + weights.groups * group + weights.time * moment


def proximity(posts, options):
    """(user, candidate) -> (content, network, score), for every pair of strangers."""
    by_author, neighbours = defaultdict(list), defaultdict(set)
    for post in with_vectors(posts):
        by_author[post["author"]].append(post)
        for other in {post["reply_to_user"], *post["mentions"]} - {None, post["author"]}:
            neighbours[post["author"]].add(other)
            neighbours[other].add(post["author"])
    users = {*by_author, *neighbours}
    scores = {}
    for u in users:
        for v in users - neighbours[u] - {u}:
            content = hausdorff(by_author[u], by_author[v], lambda p, q: post_similarity(p, q, options))
            network = len(neighbours[u] & neighbours[v]) / len(neighbours[u]) if neighbours[u] else 0
            scores[u, v] = content, network, options.content_weight * content + (1 - options.content_weight) * network
    return scores
