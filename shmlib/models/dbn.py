"""A deep belief network: stacked RBMs, then fine-tuning (retrofit paper, section 3.5)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.special import softmax

from shmlib.arrays import Array, FloatArray, require_count, require_positive
from shmlib.models.base import ScaledClassifier, create_rng, sample_batches
from shmlib.models.rbm import RBM, apply_sigmoid_in_place

_PREDICTION_BATCH_SIZE = 2048  # bounds the memory of the activations
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8  # Adam's defaults in Kingma and Ba (2015)


@dataclass(eq=False, repr=False)
class DBNClassifier(ScaledClassifier):
    """A deep belief network: a sigmoid network whose layers are pretrained greedily as RBMs.

    The first restricted Boltzmann machine (RBM) has Gaussian visible units, and the others have
    Bernoulli units. Adam then minimises the cross-entropy of a softmax output, which for two
    classes is equivalent to the paper's single sigmoid. The features are standardised.

    Parameters
    ----------
    layers : sequence of int
        The number of units in each hidden layer.
    pretrain_epochs : int
        The number of epochs for each RBM. With 0 the same network is trained without pretraining.
    epochs : int
        The number of epochs of fine-tuning.
    learning_rate : float
        The learning rate of fine-tuning.
    gaussian_rate, bernoulli_rate : float
        The learning rates of the first RBM and of the others.
    batch_size : int
        The number of samples per update.
    random_state : int, RandomState or None
        The seed of the initial weights, the batches and the Gibbs sampling.

    Attributes
    ----------
    rbm_errors_ : list of list of float
        The reconstruction error of each RBM in each epoch.
    rbm_weights_ : ndarray of shape (n_features, n_units)
        The weights of the first RBM, before fine-tuning.
    history_ : list of dict
        For each epoch, "loss", "accuracy" and, with a validation set, "validation_accuracy".

    References
    ----------
    Hinton, Osindero and Teh (2006), "A fast learning algorithm for deep belief nets", Neural
    Computation 18.

    Section 3.5 of the retrofit paper, https://doi.org/10.3390/math13091435.
    """

    layers: Sequence[int] = (128, 256, 512, 1024)
    pretrain_epochs: int = 10
    epochs: int = 100
    learning_rate: float = 1e-3
    gaussian_rate: float = 0.01
    bernoulli_rate: float = 0.1
    batch_size: int = 128
    random_state: Any = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        unlabelled: ArrayLike | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Self:
        """Pretrain the layers without labels, then fine-tune the network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            Their labels.
        unlabelled : array-like of shape (n_unlabelled, n_features), optional
            Further samples for pretraining.
        validation : (array-like, array-like), optional
            Samples and labels that are scored after each epoch, and never trained on.

        Returns
        -------
        self : DBNClassifier
        """
        if np.ndim(self.layers) != 1 or min(self.layers, default=0) < 1:
            raise ValueError(f"layers must list one or more positive sizes, got {self.layers!r}.")
        require_count(epochs=self.epochs, batch_size=self.batch_size)
        require_positive(learning_rate=self.learning_rate)
        rows, targets = self._fit_input(X, y)
        rng = create_rng(self.random_state)
        all_rows = (
            rows if unlabelled is None else np.vstack([rows, self._standardise_input(unlabelled)])
        )
        self._pretrain_layers(all_rows.astype(np.float32), rng)
        self._fine_tune(rows.astype(np.float32), targets, rng, validation)
        return self

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Predict the class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        rows = self._standardise_input(X).astype(np.float32)
        batches = np.array_split(rows, -(-len(rows) // _PREDICTION_BATCH_SIZE))
        logits = np.vstack([self._compute_activations(batch)[-1] for batch in batches])
        return softmax(logits.astype(float), axis=1)

    def _pretrain_layers(self, rows: FloatArray, rng: np.random.Generator) -> None:
        """Train each RBM on the hidden probabilities of the previous one; add the output layer."""
        self.weights_, self.biases_, self.centres_, self.rbm_errors_ = [], [], [], []
        for depth, n_units in enumerate(self.layers):
            rbm = RBM(
                n_units,
                "bernoulli" if depth else "gaussian",
                self.bernoulli_rate if depth else self.gaussian_rate,
                self.pretrain_epochs,
                self.batch_size,
                random_state=rng.integers(2**31),
            ).fit(rows)
            self.weights_.append((rbm.weights_ / rbm.scale_[:, None]).astype(np.float32))
            self.biases_.append(rbm.hidden_bias_)
            self.centres_.append(rbm.mean_)
            self.rbm_errors_.append(rbm.errors_)
            rows = rbm.transform(rows)
        self.rbm_weights_ = self.weights_[0].copy()
        self.weights_.append(np.zeros((rows.shape[1], len(self.classes_)), np.float32))
        self.biases_.append(np.zeros(len(self.classes_), np.float32))
        self.centres_.append(rows.mean(axis=0))

    def _compute_activations(self, rows: FloatArray) -> list[FloatArray]:
        """Run the forward pass; return the centred input of each layer, followed by the logits."""
        activations = [rows.copy()]
        for depth, weights in enumerate(self.weights_):
            activations[-1] -= self.centres_[depth]
            z = activations[-1] @ weights
            z += self.biases_[depth]
            activations.append(apply_sigmoid_in_place(z) if depth < len(self.layers) else z)
        return activations

    def _compute_gradients(
        self, rows: FloatArray, targets: Array
    ) -> tuple[list[FloatArray], FloatArray]:
        """Backpropagate; return the gradients for ``weights_ + biases_``, and the probabilities."""
        *inputs, logits = self._compute_activations(rows)
        probabilities = softmax(logits, axis=1)
        error = (probabilities - np.eye(logits.shape[1], dtype=np.float32)[targets]) / len(rows)
        weight_gradients, bias_gradients = [], []
        for depth in reversed(range(len(inputs))):
            weight_gradients.append(inputs[depth].T @ error)
            bias_gradients.append(error.sum(axis=0))
            if depth:
                error = error @ self.weights_[depth].T
                _apply_sigmoid_derivative(error, inputs[depth], self.centres_[depth])
        return weight_gradients[::-1] + bias_gradients[::-1], probabilities

    def _fine_tune(
        self, rows: FloatArray, targets: Array, rng: np.random.Generator, validation: tuple | None
    ) -> None:
        """Minimise the cross-entropy with Adam, and record `history_`."""
        parameters = self.weights_ + self.biases_
        moments = [np.zeros((2, values.size), np.float32) for values in parameters]
        self.history_: list[dict[str, float]] = []
        step = 0
        for _ in range(self.epochs):
            losses, correct = [], []
            for batch in sample_batches(len(rows), min(self.batch_size, len(rows)), rng):
                gradients, probabilities = self._compute_gradients(rows[batch], targets[batch])
                step += 1
                for values, gradient, moment in zip(parameters, gradients, moments, strict=True):
                    _apply_adam(values.ravel(), gradient.ravel(), moment, self.learning_rate, step)
                losses.append(-np.log(probabilities[np.arange(len(batch)), targets[batch]] + 1e-30))
                correct.append(probabilities.argmax(axis=1) == targets[batch])
            metrics = {"loss": float(np.mean(losses)), "accuracy": float(np.mean(correct))}
            if validation is not None:
                metrics["validation_accuracy"] = self.score(*validation)
            self.history_.append(metrics)


@njit(cache=True, nogil=True, fastmath=True)
def _apply_sigmoid_derivative(error: Array, centred: Array, centre: Array) -> None:
    """Multiply `error` in place by a (1 - a), for the activations a = `centred` + `centre`."""
    for row in range(len(error)):
        for unit in range(len(centre)):
            activation = centred[row, unit] + centre[unit]
            error[row, unit] *= activation * (np.float32(1) - activation)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _apply_adam(values: Array, gradient: Array, moments: Array, rate: float, step: int) -> None:
    """Update `values` and their two `moments` in place by one Adam step at learning `rate`."""
    step_size = np.float32(rate * np.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step))
    m, v = moments[0], moments[1]
    for k in range(len(values)):
        # The offset keeps the moments of inactive units from becoming subnormal, which is slow.
        g = gradient[k] + np.float32(1e-15)
        m[k] += np.float32(1 - _BETA_1) * (g - m[k])
        v[k] += np.float32(1 - _BETA_2) * (g * g - v[k])
        values[k] -= step_size * m[k] / (np.sqrt(v[k]) + np.float32(_EPSILON))
