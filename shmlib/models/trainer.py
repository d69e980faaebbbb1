"""A compiled training loop for small Keras models.

For networks this small, `keras.Model.fit` spends its time on tracing and on Python between
steps. Here each model is traced once, runs many steps per call, and is reused by every fit of
the same shape. A trainer keeps no result: weights are passed and returned as NumPy arrays.
"""

import threading
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from shmlib.arrays import Array, FloatArray
from shmlib.models.architectures import Tensor, build_network
from shmlib.models.base import sample_batches

_STEPS_PER_CALL = 64  # amortises the overhead of a call from Python
_MIN_STEPS_FOR_XLA = 200  # XLA halves the time of a step, but takes a second or two to compile
_PREDICTION_BATCH_SIZE = 1024
_CACHE_LOCK = threading.Lock()


class Trainer:
    """A Keras model with the Adam optimiser of the paper's Table 3.

    A classifier minimises cross-entropy, and an autoencoder the mean squared error. The weights
    are trained as one flat vector, so that Adam is compiled once and not for each layer.

    Parameters
    ----------
    architecture, n_features, n_outputs, width
        See `build_network`.
    """

    def __init__(self, architecture: str, n_features: int, n_outputs: int, width: int) -> None:
        self.model = build_network(architecture, n_features, n_outputs, width)
        self._default_weights = self.model.get_weights()
        self._sizes = [array.size for array in self._default_weights]
        self._vector = keras.Variable(np.zeros(sum(self._sizes), np.float32))
        self.optimiser = keras.optimizers.Adam(beta_1=0.9, beta_2=0.999, epsilon=1e-8)
        self.optimiser.build([self._vector])
        self._lock = threading.Lock()
        self._get_loop = cache(self._trace_loop)

    def sample_weights(self, rng: np.random.Generator) -> list[FloatArray]:
        """Sample initial weights: Glorot normal kernels, and Keras's defaults for the rest."""
        weights = []
        for variable, array in zip(self.model.weights, self._default_weights, strict=True):
            if "kernel" in variable.name:
                std = np.sqrt(2 / (array.size / array.shape[-1] + array.shape[-1]))
                array = rng.normal(0, std, array.shape).astype(np.float32)
            weights.append(array)
        return weights

    def fit(
        self,
        weights: list[FloatArray],
        x: FloatArray,
        targets: FloatArray,
        epochs: int,
        trainable: Array | bool = True,
        *,
        learning_rate: float,
        batch_size: int,
        rng: np.random.Generator,
    ) -> tuple[list[FloatArray], list[dict[str, float]]]:
        """Train the model from the given weights, with a reset optimiser.

        Parameters
        ----------
        weights : list of ndarray
            The initial weights, which are not modified.
        x : ndarray of shape (n_samples, n_features)
            The inputs.
        targets : ndarray of shape (n_samples, n_outputs)
            One-hot labels, or the inputs again for an autoencoder.
        epochs : int
            The number of passes over the samples.
        trainable : ndarray of bool
            Whether each array of `weights` is updated. By default all are.
        learning_rate : float
        batch_size : int
        rng : numpy.random.Generator
            Shuffles the samples.

        Returns
        -------
        weights : list of ndarray
            The trained weights.
        history : list of dict
            The "loss" and "accuracy" of each epoch.
        """
        mask = np.repeat(np.full(len(weights), trainable, np.float32), self._sizes)
        x, targets = x.astype(np.float32), targets.astype(np.float32)
        history = []
        with self._lock:
            self._vector.assign(_flatten_weights(weights))
            for variable in self.optimiser.variables:
                variable.assign(np.zeros(variable.shape, variable.dtype))
            self.optimiser.learning_rate = learning_rate
            loop = self._get_loop(batch_size, epochs * len(x) / batch_size > _MIN_STEPS_FOR_XLA)
            for _ in range(epochs):
                batches = sample_batches(len(x), batch_size, rng)
                totals = sum(
                    loop(*map(tf.constant, (x[rows], targets[rows], n_steps, mask))).numpy()
                    for rows, n_steps in _iter_padded_chunks(batches, _STEPS_PER_CALL)
                )
                loss, accuracy = np.divide(totals, len(batches)).tolist()
                history.append({"loss": loss, "accuracy": accuracy})
            return [array.numpy() for array in self._split_vector(self._vector.value)], history

    def predict(self, weights: list[FloatArray], x: FloatArray) -> FloatArray:
        """Return the (n_samples, n_outputs) outputs for the inputs `x`, with the given weights."""
        with self._lock:
            vector = tf.constant(_flatten_weights(weights))
            chunks = _iter_padded_chunks(x.astype(np.float32), _PREDICTION_BATCH_SIZE)
            outputs = [self._traced_model(vector, tf.constant(rows)) for rows, _ in chunks]
            return np.vstack(outputs)[: len(x)]

    def _split_vector(self, vector: Tensor) -> list[Tensor]:
        pairs = zip(tf.split(vector, self._sizes), self._default_weights, strict=True)
        return [tf.reshape(part, array.shape) for part, array in pairs]

    def _call_model(self, vector: Tensor, x: Tensor) -> Tensor:
        state = self.model.non_trainable_variables
        return self.model.stateless_call(self._split_vector(vector), state, x)[0]

    @cached_property
    def _traced_model(self) -> Any:
        return tf.function(self._call_model, autograph=False).get_concrete_function(
            tf.TensorSpec(self._vector.shape),
            tf.TensorSpec((_PREDICTION_BATCH_SIZE, self.model.input_shape[1])),
        )

    def _trace_loop(self, batch_size: int, use_xla: bool) -> Any:
        function = tf.function(self._run_steps, jit_compile=use_xla, autograph=False)
        return function.get_concrete_function(
            tf.TensorSpec((_STEPS_PER_CALL, batch_size, self.model.input_shape[1])),
            tf.TensorSpec((_STEPS_PER_CALL, batch_size, self.model.output_shape[1])),
            tf.TensorSpec((), tf.int32),
            tf.TensorSpec(self._vector.shape),
        )

    def _run_steps(self, x: Tensor, targets: Tensor, n_steps: Tensor, mask: Tensor) -> Tensor:
        """Train on the first `n_steps` batches; return the sums of their loss and accuracy."""

        def run_step(index: Tensor, totals: Tensor) -> tuple[Tensor, Tensor]:
            target = targets[index]
            with tf.GradientTape() as tape:
                output = self._call_model(self._vector.value, x[index])
                if self.model.name == "autoencoder":
                    loss = tf.reduce_mean((output - target) ** 2)
                else:
                    loss = -tf.reduce_mean(tf.reduce_sum(target * tf.nn.log_softmax(output), 1))
            self.optimiser.apply([tape.gradient(loss, self._vector.value) * mask])
            is_correct = tf.cast(tf.argmax(output, 1) == tf.argmax(target, 1), tf.float32)
            return index + 1, totals + tf.stack([loss, tf.reduce_mean(is_correct)])

        return tf.while_loop(lambda index, _: index < n_steps, run_step, (0, tf.zeros(2)))[1]


def _flatten_weights(weights: list[FloatArray]) -> FloatArray:
    return np.concatenate([array.ravel() for array in weights], dtype=np.float32)


def _iter_padded_chunks(rows: Array, size: int) -> Iterator[tuple[Array, int]]:
    """Yield chunks padded to `size`, which avoids retracing, each with its unpadded length."""
    for start in range(0, len(rows), size):
        chunk = rows[start : start + size]
        yield np.resize(chunk, (size, *rows.shape[1:])), len(chunk)


_cached_trainer = lru_cache(maxsize=16)(Trainer)


def get_trainer(architecture: str, n_features: int, n_outputs: int, width: int) -> Trainer:
    """Return the shared `Trainer` for these arguments, and build it if it is not cached."""
    with _CACHE_LOCK:
        return _cached_trainer(architecture, n_features, n_outputs, width)
