"""A network with one hidden layer that ranks lists, and says which features raised a score.

It follows smooth trends that trees can only step along, and errs in other places than they do. scikit-learn's
has no loss for lists, and ranked worse.
"""

from typing import Any, NamedTuple

import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints, Mask, as_singles, inverse
from commintent_spark.kernels.compiled import compiled

_HIDDEN = 32
_LISTS_IN_A_STEP = 16
# The learning rate falls linearly from this to 0. The L2 penalty is divided by the number of lists.
_FIRST_RATE, _PENALTY = 0.006, 20
_ROWS_SAMPLED = 50_000


class Perceptron(NamedTuple):
    """score = relu(x @ inner + biases) @ outer + x @ direct, where x is the squashed and standardised row."""

    columns: Ints
    squeezes: Floats
    centres: Floats
    stretches: Floats
    inner: Floats
    biases: Floats
    outer: Floats
    direct: Floats

    @classmethod
    def from_lists(cls, fields: list[Any]) -> "Perceptron":
        weights = (np.array(field, np.float32) for field in fields[1:])
        return cls(np.array(fields[0], np.uint32), *weights)

    @classmethod
    def fit(cls, rows: Floats, labels: Mask, sizes: Ints, passes: int, rng: np.random.Generator) -> "Perceptron":
        """By Adam, on the cross-entropy of a softmax over each list. Each list must hold a right answer."""
        sample = rows[:: len(rows) // _ROWS_SAMPLED + 1]
        # With nothing that varies, any one column keeps the shapes whole.
        columns = np.flatnonzero((np.ptp(sample, axis=0) > 0) | (np.arange(rows.shape[1]) == 0))
        typical = np.array([np.median(np.abs(own[own != 0])) if own.any() else 0 for own in sample.T[columns]])
        shapes = ([len(columns), _HIDDEN], [_HIDDEN], [_HIDDEN], [len(columns)])
        weights = [rng.normal(0, spread, shape) for shape, spread in zip(shapes, (0.05, 0, 0.05, 0), strict=True)]
        plain = cls.from_lists(
            [columns, 2 * inverse(np.maximum(typical, 1e-12)), 0 * typical, 1 + 0 * typical, *weights]
        )
        squashed = plain.inputs(sample)
        network = plain._replace(centres=squashed.mean(axis=0), stretches=1 / (squashed.std(axis=0) + np.float32(0.01)))

        inputs, starts = network.inputs(rows), np.append(0, np.cumsum(sizes))
        orders = (rng.permutation(len(sizes)) for _ in range(passes))
        steps = [step for order in orders for step in np.array_split(order, len(order) // _LISTS_IN_A_STEP + 1)]
        learned = (network.inner, network.biases, network.outer, network.direct)
        moments = [np.zeros((2, *each.shape), np.float32) for each in learned]
        for number, step in enumerate(steps, 1):
            chosen = np.concatenate([np.arange(starts[each], starts[each + 1]) for each in step])
            gradients = network._gradients(inputs[chosen], labels[chosen], sizes[step])
            for each, gradient, (mean, square) in zip(learned, gradients, moments, strict=True):
                gradient += _PENALTY / len(sizes) * each
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient - square)
                each -= _FIRST_RATE * (1 - number / len(steps)) * mean / (np.sqrt(square / (1 - 0.99**number)) + 1e-8)
        return network

    def scaled(self, factor: float) -> "Perceptron":
        return self._replace(outer=self.outer * np.float32(factor), direct=self.direct * np.float32(factor))

    def inputs(self, rows: Floats) -> Floats:
        return _inputs(self, as_singles(rows))

    def scores(self, rows: Floats) -> Floats:
        return _scores(self, self.inputs(rows))

    def gains(self, rows: Floats) -> Floats:
        """Each feature's part in how far the score is from an average row's (DeepLIFT's rescale rule)."""
        inputs, gains = self.inputs(rows).astype(float), np.zeros(rows.shape)
        pushes = inputs @ self.inner
        passed = (np.maximum(pushes + self.biases, 0) - np.maximum(self.biases, 0)) * inverse(pushes)
        gains[:, self.columns] = inputs * ((passed * self.outer) @ self.inner.T + self.direct)
        return gains

    def _gradients(self, inputs: Floats, labels: Mask, sizes: Ints) -> list[Floats]:
        owner = np.repeat(np.arange(len(sizes)), sizes)
        hidden = np.maximum(inputs @ self.inner + self.biases, 0)
        odds = np.exp(np.clip(hidden @ self.outer + inputs @ self.direct, -30, 30))
        answers = np.bincount(owner, labels)[owner]
        errors = ((odds / np.bincount(owner, odds)[owner] - labels / answers) * np.sqrt(answers) / len(sizes)).astype(
            np.float32
        )
        hidden_errors = np.outer(errors, self.outer) * (hidden > 0)
        return [inputs.T @ hidden_errors, hidden_errors.sum(axis=0), errors @ hidden, errors @ inputs]


@compiled
def _inputs(network: Perceptron, rows: Floats) -> Floats:
    """The squash is about log2(1 + |x|), read off the float's bits, since that vectorises."""
    columns, squeezes, centres, stretches = network.columns, network.squeezes, network.centres, network.stretches
    inputs = np.empty((len(rows), len(columns)), np.float32)
    for row in range(len(rows)):
        own, given = inputs[row], rows[row]
        for place in range(len(columns)):
            own[place] = given[columns[place]]
        for place in range(len(columns)):
            bits = np.float32(np.float32(1) + abs(own[place]) * squeezes[place]).view(np.int32)
            size = np.float32(np.int32(bits - np.int32(127 << 23))) * np.float32(2.0**-23)
            own[place] = (np.copysign(size, own[place]) - centres[place]) * stretches[place]
    return inputs


@compiled
def _scores(network: Perceptron, inputs: Floats) -> Floats:
    """Row by row, since the rounding of a matrix product depends on which other rows are there."""
    inner, scores = network.inner.T.copy(), np.empty(len(inputs))
    for row in range(len(inputs)):
        own, total = inputs[row], np.float32(0)
        for place in range(len(own)):
            total += own[place] * network.direct[place]
        for unit in range(0, _HIDDEN, 4):
            first, second, third, fourth = network.biases[unit : unit + 4]
            for place in range(len(own)):
                first += own[place] * inner[unit, place]
                second += own[place] * inner[unit + 1, place]
                third += own[place] * inner[unit + 2, place]
                fourth += own[place] * inner[unit + 3, place]
            for offset, push in enumerate((first, second, third, fourth)):
                total += max(push, np.float32(0)) * network.outer[unit + offset]
        scores[row] = total
    return scores
