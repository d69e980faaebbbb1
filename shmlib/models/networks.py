"""The bridge damage paper's networks as one scikit-learn classifier.

TensorFlow takes seconds to import, so it is imported only when a network is run.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from shmlib.arrays import FloatArray, require_choice, require_count, require_positive
from shmlib.models.base import ScaledClassifier, create_rng


@dataclass(eq=False, repr=False)
class NetworkClassifier(ScaledClassifier):
    """A Keras network from `shmlib.models.architectures`, trained by Adam on cross-entropy.

    Parameters
    ----------
    architecture : {"CNN", "LSTM", "DAE", "BP", "BiLSTM", "Transformer", "GTN"}
        The feature extractor.
    width : int
        The number of units in the last hidden layer. The other layers scale with it.
    epochs : int
        The number of passes over the training samples.
    pretrain_epochs : int
        The number of epochs for which each layer of the DAE is pretrained as an autoencoder.
    learning_rate : float
        The step size of Adam.
    batch_size : int
        The number of samples per update.
    random_state : int, RandomState or None
        The seed of the initial weights and the batches.

    Attributes
    ----------
    weights_ : list of ndarray
        In the order of `keras.Model.get_weights`.
    history_ : list of dict
        For each epoch, "loss" and "accuracy" on the training samples.
    pretrain_losses_ : list of list of float
        For the DAE only, the reconstruction error of each layer in each epoch.

    References
    ----------
    The bridge damage paper, https://doi.org/10.3390/electronics12173613.
    """

    architecture: str = "CNN"
    width: int = 64
    epochs: int = 100
    pretrain_epochs: int = 10
    learning_rate: float = 1e-3
    batch_size: int = 128
    random_state: Any = None

    def fit(
        self, X: ArrayLike, y: ArrayLike, source: Self | None = None, frozen_epochs: int = 0
    ) -> Self:
        """Train from random weights, or by transfer learning.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,)
            Their labels.
        source : NetworkClassifier, optional
            A fitted network, from which every weight array of matching shape is copied.
        frozen_epochs : int
            The number of epochs in which the copied arrays are frozen, except for the two output
            layers. All the weights are then fine-tuned for `epochs`.

        Returns
        -------
        self : NetworkClassifier
        """
        from shmlib.models.architectures import BACKBONES, HEAD_ARRAY_COUNT

        require_choice("architecture", self.architecture, BACKBONES)
        require_count(epochs=self.epochs, batch_size=self.batch_size, width=self.width)
        require_positive(learning_rate=self.learning_rate)
        rows, class_indices = self._fit_input(X, y)
        targets = np.eye(len(self.classes_))[class_indices]
        rng, trainer = create_rng(self.random_state), self._get_trainer()
        options = {"learning_rate": self.learning_rate, "batch_size": self.batch_size, "rng": rng}
        weights = trainer.sample_weights(rng)
        if source is not None:
            pairs = list(zip(source.weights_, weights, strict=True))
            weights = [old if old.shape == new.shape else new for old, new in pairs]
            trainable = np.array([old.shape != new.shape for old, new in pairs])
            trainable[-HEAD_ARRAY_COUNT:] = True
            weights, _ = trainer.fit(weights, rows, targets, frozen_epochs, trainable, **options)
        elif self.architecture == "DAE":
            encoder_weights = self._pretrain_encoder(rows, options)
            weights[: len(encoder_weights)] = encoder_weights
        weights, self.history_ = trainer.fit(weights, rows, targets, self.epochs, **options)
        self.weights_: list[FloatArray] = weights
        return self

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return (n_samples, n_classes) probabilities, in the order of `classes_`."""
        rows = self._standardise_input(X)  # first, to raise NotFittedError
        return softmax(self._get_trainer().predict(self.weights_, rows).astype(float), axis=1)

    def count_flops(self) -> int:
        """Count the floating-point operations of the fitted network for one sample."""
        from shmlib.models.architectures import count_flops

        return count_flops(self._get_trainer().model)

    def get_optimiser_config(self) -> dict[str, Any]:
        """Return the configuration of the Keras optimiser that trains networks of this shape."""
        return self._get_trainer().optimiser.get_config()

    def _get_trainer(self) -> Any:
        from shmlib.models.trainer import get_trainer

        return get_trainer(self.architecture, self.n_features_in_, len(self.classes_), self.width)

    def _pretrain_encoder(self, rows: FloatArray, options: dict[str, Any]) -> list[FloatArray]:
        """Train an autoencoder per layer, greedily; return the encoders' kernels and biases."""
        from shmlib.models.architectures import get_encoder_widths
        from shmlib.models.trainer import get_trainer

        encoder_weights, self.pretrain_losses_ = [], []
        for n_units in get_encoder_widths(self.width):
            trainer = get_trainer("autoencoder", rows.shape[1], rows.shape[1], n_units)
            weights = trainer.sample_weights(options["rng"])
            weights, history = trainer.fit(weights, rows, rows, self.pretrain_epochs, **options)
            kernel, bias = weights[:2]
            encoder_weights += [kernel, bias]
            self.pretrain_losses_.append([epoch["loss"] for epoch in history])
            rows = np.maximum(rows.astype(np.float32) @ kernel + bias, 0)
        return encoder_weights
