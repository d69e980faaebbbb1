"""A restricted Boltzmann machine trained by contrastive divergence (retrofit paper, section 2)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from shmlib.arrays import FloatArray, require_choice, require_count, require_positive
from shmlib.models.base import create_rng, sample_batches

_DIVERGENCE_THRESHOLD = 1e3  # on the mean squared reconstruction error, which starts near 1
_MIN_PROBABILITY = 1e-3  # keeps the initial bias of a constant visible unit finite


def apply_sigmoid_in_place(z: FloatArray) -> FloatArray:
    """Apply the logistic function in place, via tanh, which is vectorised and cannot overflow."""
    z *= 0.5
    np.tanh(z, out=z)
    z += 1
    z *= 0.5
    return z


@dataclass(eq=False, repr=False)
class RBM(TransformerMixin, BaseEstimator):
    """A restricted Boltzmann machine with Bernoulli or Gaussian visible units.

    The energy is the paper's Equation 1, centred on the mean input m and a hidden mean of 1/2::

        E(v, h) = -b.v - c.h - (v - m).W.(h - 1/2)        (+ |v|^2 / 2 if Gaussian)

    Centring only reparametrises the biases, but the weights then need not learn the means.

    Parameters
    ----------
    n_hidden : int
        The number of binary hidden units.
    visible : {"gaussian", "bernoulli"}
        "bernoulli" is for inputs from 0 to 1. "gaussian" is for real inputs, which are
        standardised because the energy assumes unit variance.
    learning_rate : float
        The step size of stochastic gradient ascent.
    epochs : int
        The number of passes over the samples. With 0 the weights keep their random initial values.
    batch_size : int
        The number of samples per update.
    gibbs_steps : int
        The k of contrastive divergence, CD-k.
    random_state : int, RandomState or None
        The seed of the initial weights, the batches and the Gibbs sampling.

    Attributes
    ----------
    weights_ : ndarray of shape (n_features, n_hidden)
        The matrix W.
    errors_ : list of float
        The mean squared reconstruction error in each epoch.

    References
    ----------
    Hinton (2002), "Training products of experts by minimizing contrastive divergence", Neural
    Computation 14.
    """

    n_hidden: int = 128
    visible: str = "gaussian"
    learning_rate: float = 0.01
    epochs: int = 10
    batch_size: int = 128
    gibbs_steps: int = 1
    random_state: Any = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Train on the samples `X`, ignoring `y`. Raise a ValueError if training diverges."""
        require_count(
            n_hidden=self.n_hidden, batch_size=self.batch_size, gibbs_steps=self.gibbs_steps
        )
        require_positive(learning_rate=self.learning_rate)
        require_choice("visible", self.visible, ("gaussian", "bernoulli"))
        rows = validate_data(self, X, dtype=[np.float32, np.float64])
        rng = create_rng(self.random_state)
        self._initialise_parameters(rows, rng)
        buffer = np.empty_like(self.weights_)
        self.errors_: list[float] = []
        for _ in range(self.epochs):
            batches = sample_batches(len(rows), min(self.batch_size, len(rows)), rng)
            with np.errstate(over="ignore", invalid="ignore"):
                error = np.mean([self._train_batch(rows[batch], buffer, rng) for batch in batches])
            if not error < _DIVERGENCE_THRESHOLD:
                raise ValueError(f"The RBM diverged: lower learning_rate={self.learning_rate}.")
            self.errors_.append(float(error))
        return self

    def transform(self, X: ArrayLike) -> FloatArray:
        """Return the (n_samples, n_hidden) activation probabilities (Equation 4)."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=[np.float32, np.float64])
        return self._compute_hidden(self._standardise_rows(rows))

    def _initialise_parameters(self, rows: FloatArray, rng: np.random.Generator) -> None:
        n_visible = rows.shape[1]
        self.mean_ = rows.mean(axis=0)
        weight_std = np.sqrt(2 / (n_visible + self.n_hidden))  # Glorot initialisation
        if self.visible == "gaussian":
            self.scale_ = StandardScaler().fit(rows).scale_
            self.visible_bias_ = np.zeros(n_visible, np.float32)
        else:
            if rows.min() < 0 or rows.max() > 1:
                raise ValueError(
                    f"X must lie in [0, 1] for Bernoulli units, got {rows.min():g} to "
                    f'{rows.max():g}. Use visible="gaussian".'
                )
            self.scale_ = np.ones(n_visible, np.float32)
            p = np.clip(self.mean_, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
            self.visible_bias_ = np.log(p / (1 - p)).astype(np.float32)
            # Compensate for the sigmoid's slope of 1/4. With the textbook standard deviation of
            # 0.01, the signal vanishes within four layers and the network stays at chance.
            weight_std *= 4
        self.weights_ = rng.normal(0, weight_std, (n_visible, self.n_hidden)).astype(np.float32)
        self.hidden_bias_ = np.zeros(self.n_hidden, np.float32)

    def _standardise_rows(self, rows: FloatArray) -> FloatArray:
        return np.ascontiguousarray((rows - self.mean_) / self.scale_, np.float32)

    def _compute_hidden(self, centred: FloatArray) -> FloatArray:
        return apply_sigmoid_in_place(centred @ self.weights_ + self.hidden_bias_)

    def _train_batch(self, rows: FloatArray, buffer: FloatArray, rng: np.random.Generator) -> float:
        """Make one CD-k update (Equation 3), and return the mean squared reconstruction error.

        `v` and `h` are the visible values and hidden probabilities, of the data (positive phase)
        and of the Gibbs chain (negative phase). `buffer` is scratch space for the weight update.
        """
        v_data, half = self._standardise_rows(rows), np.float32(0.5)
        h_data = h_model = self._compute_hidden(v_data)
        for _ in range(self.gibbs_steps):
            h_sample = rng.random(h_data.shape, np.float32) < h_model
            v_mean = (h_sample - half) @ self.weights_.T + self.visible_bias_
            if self.visible == "gaussian":
                v_model = v_mean + rng.standard_normal(v_data.shape, np.float32)
            else:
                centre = self.mean_.astype(np.float32)
                apply_sigmoid_in_place(v_mean)
                v_model = (rng.random(v_data.shape, np.float32) < v_mean) - centre
                v_mean -= centre
            h_model = self._compute_hidden(v_model)
        rate = self.learning_rate / len(v_data)
        # With the negative phase's sign in `h`, a single product gives the gradient.
        v, h = np.vstack([v_data, v_model]), np.vstack([h_data - half, half - h_model])
        self.weights_ += np.matmul((rate * v).T, h, out=buffer)
        self.visible_bias_ += rate * (v_data - v_model).sum(axis=0)
        self.hidden_bias_ += rate * h.sum(axis=0)
        return float(np.mean((v_data - v_mean) ** 2))
