"""Fitting boosted trees to shortlists, and the guard that prefers one simple signal when the history is too thin."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints, Mask
from commintent_spark.kernels.forest import Forest
from commintent_spark.learning.scorer import Scorer, signal_of
from commintent_spark.progress import log
from commintent_spark.wording import counted

DEPTH = 10
_FEWEST_LISTS = 40
_FEWEST_CHECKED = 10
_TRIAL_SPEED = 3
"""The trees that are only checked are this many times fewer, and learn that much faster."""


@dataclass(frozen=True)
class Lists:
    """Shortlists that hold a right answer, one after another."""

    rows: Floats
    labels: Mask
    sizes: Ints
    relevant: Ints
    """How many right answers each had, shortlisted or not."""
    missed: int = 0
    """The right answers of further shortlists, which held none."""

    @classmethod
    def joined(cls, parts: Sequence["Lists"]) -> "Lists":
        rows, labels, sizes, relevant = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("rows", "labels", "sizes", "relevant")
        )
        return cls(rows, labels, sizes, relevant, sum(part.missed for part in parts))

    @classmethod
    def of(cls, rows: Floats, labels: Mask, sizes: Ints, relevant: Ints) -> "Lists":
        """Without the lists that hold no right answer, which teach nothing."""
        teaches = np.bincount(np.repeat(np.arange(len(sizes)), sizes), labels, len(sizes)) > 0
        kept = np.repeat(teaches, sizes)
        return cls(rows[kept], labels[kept], sizes[teaches], relevant[teaches], int(relevant[~teaches].sum()))

    def emptied(self) -> "Lists":
        return Lists(self.rows[:0], self.labels[:0], self.sizes[:0], self.relevant[:0])

    def __len__(self) -> int:
        return len(self.sizes)

    def quality(self, scores: Floats) -> Floats:
        """Each list's nDCG@10 under these scores."""
        discounts = 1 / np.log2(np.arange(2, DEPTH + 2))
        spans = zip(np.cumsum(self.sizes).tolist(), self.sizes.tolist(), strict=True)
        hits = (
            self.labels[end - size : end][np.argsort(-scores[end - size : end], kind="stable")[:DEPTH]]
            for end, size in spans
        )
        return (
            np.array([discounts[: len(own)] @ own for own in hits])
            / np.cumsum(discounts)[np.minimum(self.relevant, DEPTH) - 1]
        )


def fit(
    earlier: Lists,
    latest: Lists,
    features: Sequence[str],
    rules: Mapping[str, str],
    recipes: Sequence[Mapping[str, Any]],
) -> Scorer:
    """Learn from ``earlier`` and check on ``latest``. If the trees pass, learn from both.

    Args:
        rules: The features that may rank alone, each with its name in words. The first is used if nothing is known.
        recipes: LightGBM's options for each of some forests, whose scores are added.
    """
    lists = len(earlier) + len(latest)

    def alone(rule: str, part: Lists) -> Floats:
        return part.quality(part.rows[:, features.index(rule)])

    # Rules learn nothing, so every list can judge them. The latest are most like what is to come.
    rule = (
        max(rules, key=lambda each: alone(each, latest).sum() + alone(each, earlier).sum() / 2)
        if lists >= _FEWEST_CHECKED
        else next(iter(rules))
    )
    answers = latest.relevant.sum() + latest.missed
    notes = {"lists": lists, "shortlist_recall": float(latest.labels.sum() / answers) if answers else None}

    def fall_back(why: str) -> Scorer:
        return Scorer(
            list(features), None, rule, notes | {"used": rules[rule], "why": why, "importance": {signal_of(rule): 1.0}}
        )

    if len(earlier) < _FEWEST_LISTS or len(latest) < _FEWEST_CHECKED:
        return fall_back(f"the history gives only {counted(lists, 'example')} to learn from and check on")
    trial, _ = _grow(earlier, [_hasty(recipe) for recipe in recipes])
    ours, theirs = latest.quality(trial.scores(latest.rows)), alone(rule, latest)
    figures = (
        f"on the latest {len(latest):,} of {lists:,} examples, trees scored {ours.mean():.3f} and {rules[rule]} "
        f"{theirs.mean():.3f} (nDCG@10 within shortlists)"
    )
    # The final trees learn from more than these did, so they get the benefit of half a standard error.
    if ours.mean() + np.std(ours - theirs) / np.sqrt(len(latest)) / 2 <= theirs.mean():
        return fall_back(figures)

    final, feature_gains = _grow(Lists.joined([earlier, latest]), recipes)
    gains: Counter[str] = Counter()
    for name, gain in zip(features, feature_gains.tolist(), strict=True):
        gains[signal_of(name)] += gain
    importance = {signal: gain / gains.total() for signal, gain in gains.most_common() if gain}
    forest = [column.tolist() for column in final]
    return Scorer(list(features), forest, rule, notes | {"used": "trees", "why": figures, "importance": importance})


def announce(notes: Mapping[str, Any]) -> None:
    if notes["used"] == "trees":
        log.info("  Using learned trees: %s", notes["why"])
    else:
        log.warning("The ranker goes by one signal, %s: %s.", notes["used"], notes["why"])


def _hasty(recipe: Mapping[str, Any]) -> dict[str, Any]:
    rounds, rate = recipe["num_iterations"], recipe["learning_rate"]
    return {**recipe, "num_iterations": rounds // _TRIAL_SPEED, "learning_rate": rate * _TRIAL_SPEED}


def _grow(lists: Lists, recipes: Sequence[Mapping[str, Any]]) -> tuple[Forest, Floats]:
    """The trees of every recipe as one forest, and each feature's gain in it."""
    # OpenMP's threads otherwise spin while they wait, which is ten times slower once any other program wants a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        import lightgbm
    except OSError as error:
        raise OSError(
            f"LightGBM needs OpenMP on every executor ({error}). Run `apt install libgomp1` or `brew install libomp`."
        ) from None

    fixed = {
        "metric": "none",
        "deterministic": True,
        "force_col_wise": True,
        "max_bin": 63,
        "bin_construct_sample_cnt": 50_000,
        "verbosity": -1,
    }
    boosters = [
        lightgbm.train(fixed | dict(recipe), lightgbm.Dataset(lists.rows, lists.labels, group=lists.sizes))
        for recipe in recipes
    ]
    trees = [tree for booster in boosters for tree in booster.dump_model()["tree_info"]]
    return Forest.from_lightgbm(trees), np.sum([booster.feature_importance("gain") for booster in boosters], axis=0)
