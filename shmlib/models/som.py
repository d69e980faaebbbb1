"""A self-organising map on a hexagonal grid (underwater paper, sections 2.3 and 2.4)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from shmlib.arrays import Array, FloatArray, require_choice, require_count, require_positive
from shmlib.models.base import ScaledClassifier, create_rng

_AMBIGUITY_RATIO = 1.5  # a class within this factor of the nearest one's distance ties; empirical
_GAUSSIAN_CUTOFF = 4  # in radii; beyond it the neighbourhood function is below 0.0004


def build_hexagonal_grid(rows: int, columns: int) -> FloatArray:
    """Return the (rows * columns, 2) positions, in row-major order, of a grid of unit spacing.

    Examples
    --------
    >>> build_hexagonal_grid(2, 2).round(2).tolist()
    [[0.0, 0.0], [1.0, 0.0], [0.5, 0.87], [1.5, 0.87]]
    """
    row, column = np.divmod(np.arange(rows * columns), columns)
    return np.c_[column + row % 2 / 2, row * np.sqrt(3) / 2]


@dataclass(eq=False, repr=False)
class SOMClassifier(ScaledClassifier):
    """A self-organising map whose neurons are labelled after unsupervised training.

    A neuron takes the class distribution of the training samples for which it is the winner (the
    best-matching unit). A neuron that wins none takes the class of the nearest sample.

    Parameters
    ----------
    rows, columns : int
        The size of the hexagonal grid.
    steps : int
        The number of updates, each with one sample.
    radius : float
        The initial radius of the neighbourhood, in grid spacings. It decays to 0.
    learning_rate : float
        The initial learning rate of the linear schedule.
    neighbourhood : {"gaussian", "bubble"}
        With "bubble", the paper's Equation 6, all neurons within the radius are updated equally.
    schedule : {"linear", "inverse"}
        The learning rate decays linearly to 0, or is 1 / t.
    decay_steps : int, optional
        The length of the linear decay. The default is `steps`.
    init : {"samples", "uniform"} or float
        The initial weights: random training samples, random values from 0 to 1, or a constant.
    scale : bool
        Whether to standardise the features, so that the largest does not dominate the distance.
    random_state : int, RandomState or None
        The seed of the initial weights and of the order of the samples.

    Attributes
    ----------
    weights_ : ndarray of shape (n_neurons, n_features)
        The weight vectors, in scaled units.
    positions_ : ndarray of shape (n_neurons, 2)
        The positions on the grid.
    votes_ : ndarray of shape (n_neurons, n_classes)
        The class distribution of each neuron.
    unknown_ : ndarray of bool of shape (n_neurons,)
        Whether the neuron won no sample and is about equally near to two classes.

    References
    ----------
    Kohonen (1990), "The self-organizing map", Proceedings of the IEEE 78.

    Sections 2.3 and 2.4 of the underwater paper, https://doi.org/10.3390/a12090183.
    """

    rows: int = 8
    columns: int = 8
    steps: int = 10_000
    radius: float = 3.0
    learning_rate: float = 0.5
    neighbourhood: str = "gaussian"
    schedule: str = "linear"
    decay_steps: int | None = None
    init: str | float = "samples"
    scale: bool = True
    random_state: Any = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the map without labels, then label its neurons.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            Their labels.

        Returns
        -------
        self : SOMClassifier
        """
        require_count(rows=self.rows, columns=self.columns, steps=self.steps)
        require_positive(radius=self.radius, learning_rate=self.learning_rate)
        require_choice("neighbourhood", self.neighbourhood, ("gaussian", "bubble"))
        require_choice("schedule", self.schedule, ("linear", "inverse"))
        samples, targets = self._fit_input(X, y, self.scale)
        samples, rng = np.ascontiguousarray(samples), create_rng(self.random_state)
        self.positions_ = build_hexagonal_grid(self.rows, self.columns)
        weights = np.ascontiguousarray(self._initialise_weights(samples, rng).T)
        epochs = [rng.permutation(len(samples)) for _ in range(0, self.steps, len(samples))]
        order = np.concatenate(epochs)[: self.steps]
        # A grid has few distinct distances, so evaluate the neighbourhood function once for each.
        squared = cdist(self.positions_, self.positions_, "sqeuclidean").round().astype(np.int64)
        rings, ring_indices = np.unique(squared, return_inverse=True)
        is_bubble, t = self.neighbourhood == "bubble", np.arange(self.steps)
        # A Gaussian extends beyond its radius, so its radius decays faster.
        radii = self.radius * (1 - t / self.steps) ** (1 if is_bubble else 2)
        linear_rates = self.learning_rate * np.maximum(1 - t / (self.decay_steps or self.steps), 0)
        rates = linear_rates if self.schedule == "linear" else 1 / (t + 1)
        _train_map(weights, samples, order, rates, radii, rings, ring_indices, is_bubble)
        self.weights_ = weights.T
        self._label_neurons(samples, targets)
        return self

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return the class distribution of each sample's best-matching unit.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        winners = self.winners(X)  # first, to raise NotFittedError
        return self.votes_[winners]

    def winners(self, X: ArrayLike) -> Array:
        """Find the best-matching unit of each sample (Equation 5).

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        winners : ndarray of int of shape (n_samples,)
            The index of the nearest neuron, counting from 0.
        """
        return self._compute_distances(X).argmin(axis=1)

    def quantisation_errors(self, X: ArrayLike) -> FloatArray:
        """Compute the distance of each sample from its best-matching unit.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        errors : ndarray of shape (n_samples,)
            In scaled units. They are large for samples unlike the training set.
        """
        return self._compute_distances(X).min(axis=1)

    def topographic_error(self, X: ArrayLike) -> float:
        """Measure how far the map fails to preserve the topology of the samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        error : float
            The fraction of samples whose two nearest neurons are not adjacent on the grid.
        """
        first, second = self.positions_[np.argsort(self._compute_distances(X), axis=1)[:, :2].T]
        return float(np.mean(~np.isclose(np.linalg.norm(first - second, axis=1), 1)))

    def neighbour_distances(self) -> tuple[Array, FloatArray]:
        """Compute the distances between the weights of adjacent neurons (the U-matrix).

        Returns
        -------
        pairs : ndarray of int of shape (n_pairs, 2)
            The indices of each pair of adjacent neurons.
        distances : ndarray of shape (n_pairs,)
            In scaled units.
        """
        pairs = np.argwhere(np.triu(np.isclose(cdist(self.positions_, self.positions_), 1)))
        return pairs, np.linalg.norm(np.diff(self.weights_[pairs], axis=1)[:, 0], axis=1)

    def _compute_distances(self, X: ArrayLike) -> FloatArray:
        return cdist(self._standardise_input(X), self.weights_)

    def _initialise_weights(self, samples: FloatArray, rng: np.random.Generator) -> FloatArray:
        shape = (self.rows * self.columns, samples.shape[1])
        if self.init == "samples":
            return samples[rng.integers(len(samples), size=shape[0])]
        if self.init == "uniform":
            return rng.uniform(size=shape)
        if isinstance(self.init, str):
            raise ValueError(f'init must be "samples", "uniform" or a number, got {self.init!r}.')
        return np.full(shape, float(self.init))

    def _label_neurons(self, samples: FloatArray, targets: Array) -> None:
        """Set `votes_` and `unknown_`."""
        distances = cdist(samples, self.weights_)
        votes = np.zeros((len(self.weights_), len(self.classes_)))
        np.add.at(votes, (distances.argmin(axis=1), targets), 1)
        class_distances = np.array(
            [distances[targets == k].min(axis=0) for k in range(len(self.classes_))]
        )
        is_empty = votes.sum(axis=1) == 0
        votes[is_empty, class_distances.argmin(axis=0)[is_empty]] = 1
        self.votes_ = votes / votes.sum(axis=1, keepdims=True)
        is_near = class_distances <= _AMBIGUITY_RATIO * class_distances.min(axis=0)
        self.unknown_ = is_empty & (is_near.sum(axis=0) > 1)


@njit(cache=True, nogil=True, fastmath=True)
def _train_map(
    weights: Array,
    samples: Array,
    order: Array,
    rates: Array,
    radii: Array,
    rings: Array,
    ring_indices: Array,
    is_bubble: bool,
) -> None:
    """Update the (n_features, n_neurons) `weights` in place by Equations 4 to 6.

    `rings` holds the distinct squared grid distances in increasing order, and `ring_indices` the
    index into it of each pair of neurons.
    """
    n_features, n_neurons = weights.shape
    distances, gains, ring_gains = np.empty(n_neurons), np.empty(n_neurons), np.empty(len(rings))
    for t in range(len(order)):
        x = samples[order[t]]
        distances[:] = 0
        for feature in range(n_features):
            for neuron in range(n_neurons):
                distances[neuron] += (x[feature] - weights[feature, neuron]) ** 2
        winner = np.argmin(distances)
        ring_gains[:] = 0
        for ring in range(len(rings)):
            squared_ratio = rings[ring] / radii[t] ** 2
            if squared_ratio > (1 if is_bubble else _GAUSSIAN_CUTOFF**2):
                break
            ring_gains[ring] = rates[t] * (1 if is_bubble else np.exp(-squared_ratio / 2))
        for neuron in range(n_neurons):
            gains[neuron] = ring_gains[ring_indices[winner, neuron]]
        for feature in range(n_features):
            for neuron in range(n_neurons):
                weights[feature, neuron] += gains[neuron] * (x[feature] - weights[feature, neuron])
