"""The bridge damage paper's networks, in Keras. The paper gives no layer sizes, so these are ours.

Each backbone maps a feature vector to a representation whose size scales with `width`, and
`build_network` adds the output layers. The sequence models read one feature per time step.
"""

from typing import Any

import keras
from keras import layers, ops

Tensor = Any

HEAD_ARRAY_COUNT = 4  # the kernels and biases of the two dense layers after the backbone
_MAX_UNROLLED_STEPS = 3  # an LSTM over a sequence this short is unrolled instead of looped


class ProductConv1D(layers.Conv1D):
    """A "same" convolution as one matrix product (im2col), which XLA runs much faster on a CPU."""

    def call(self, inputs: Tensor) -> Tensor:
        size, n_steps = self.kernel_size[0], inputs.shape[1]
        padded = ops.pad(inputs, [(0, 0), ((size - 1) // 2, size // 2), (0, 0)])
        patches = ops.concatenate([padded[:, k : k + n_steps] for k in range(size)], axis=2)
        rows = ops.reshape(patches, (-1, patches.shape[2]))
        products = ops.matmul(rows, ops.reshape(self.kernel, (-1, self.filters))) + self.bias
        return ops.reshape(self.activation(products), (-1, n_steps, self.filters))


def _build_cnn(x: Tensor, width: int) -> Tensor:
    """Build two convolutions and a max pooling."""
    x = layers.Reshape((-1, 1))(x)
    for n_filters in (width // 4, width // 2):
        x = ProductConv1D(n_filters, 3, padding="same", activation="relu")(x)
    # Max pooling over pairs of steps. After a ReLU, zero padding changes no maximum.
    x = layers.ZeroPadding1D((0, x.shape[1] % 2))(x)
    return layers.Flatten()(ops.max(layers.Reshape((-1, 2, width // 2))(x), axis=2))


def _build_lstm(x: Tensor, width: int, bidirectional: bool = False) -> Tensor:
    lstm = layers.LSTM(width // 2, unroll=x.shape[1] <= _MAX_UNROLLED_STEPS)
    return (layers.Bidirectional(lstm) if bidirectional else lstm)(layers.Reshape((-1, 1))(x))


def get_encoder_widths(width: int) -> tuple[int, ...]:
    """Return the number of units in each layer of the deep autoencoder's (DAE's) encoder."""
    return 2 * width, width, width // 2


def _build_dae(x: Tensor, width: int) -> Tensor:
    for n_units in get_encoder_widths(width):
        x = layers.Dense(n_units, activation="relu")(x)
    return x


def _build_encoder_block(tokens: Tensor, size: int) -> Tensor:
    """Build a Transformer encoder block with two heads, for tokens of dimension `size`."""
    attention = layers.MultiHeadAttention(2, size // 2)(tokens, tokens)
    tokens = layers.LayerNormalization()(tokens + attention)
    feed_forward = layers.Dense(size)(layers.Dense(2 * size, activation="relu")(tokens))
    return layers.Flatten()(layers.LayerNormalization()(tokens + feed_forward))


def _build_transformer(x: Tensor, width: int) -> Tensor:
    # A weight and a bias per position embed both the value and the position.
    embedding = layers.EinsumDense("bp,pd->bpd", (x.shape[1], width // 4), bias_axes="pd")
    return _build_encoder_block(embedding(x), width // 4)


def _build_gtn(x: Tensor, width: int) -> Tensor:
    """Build a Gated Transformer Network: a step-wise and a channel-wise tower, joined by a gate.

    A sample is a sequence with one channel, so the channel-wise tower has a single token.
    """
    by_step = _build_transformer(x, width)
    token = layers.Reshape((1, -1))(layers.Dense(width // 4)(x))
    by_channel = _build_encoder_block(token, width // 4)
    gate = layers.Dense(2, activation="softmax")(ops.concatenate([by_step, by_channel], axis=1))
    return ops.concatenate([by_step * gate[:, :1], by_channel * gate[:, 1:]], axis=1)


# Each takes the input tensor and the width. "BP" (backpropagation) is a multilayer perceptron.
BACKBONES: dict[str, Any] = {
    "CNN": _build_cnn,
    "LSTM": _build_lstm,
    "DAE": _build_dae,
    "BP": lambda x, width: layers.Dense(width, activation="relu")(x),
    "BiLSTM": lambda x, width: _build_lstm(x, width, bidirectional=True),
    "Transformer": _build_transformer,
    "GTN": _build_gtn,
}


def build_network(architecture: str, n_features: int, n_outputs: int, width: int) -> keras.Model:
    """Build a backbone followed by a dense hidden layer and a linear output layer.

    Parameters
    ----------
    architecture : str
        A key of `BACKBONES`, or "autoencoder" for no backbone.
    n_features, n_outputs : int
        The sizes of the input and the output.
    width : int
        The number of units in the last hidden layer.

    Returns
    -------
    model : keras.Model
        Named `architecture`. A classifier's outputs are logits.
    """
    inputs = keras.Input((n_features,))
    features = inputs if architecture == "autoencoder" else BACKBONES[architecture](inputs, width)
    hidden = layers.Dense(width, activation="relu")(features)
    return keras.Model(inputs, layers.Dense(n_outputs)(hidden), name=architecture)


def count_flops(model: keras.Model) -> int:
    """Count the multiplications and additions in the matrix products for one sample."""
    n_products = 0
    for layer in model.layers:
        kernel_size = sum(int(ops.size(w)) for w in layer.weights if "kernel" in w.name)
        if isinstance(layer, layers.MultiHeadAttention):
            _, n_steps, size = layer.output.shape
            n_products += n_steps * kernel_size + 2 * n_steps * n_steps * size
        elif kernel_size:
            n_products += kernel_size * (layer.input.shape[1] if len(layer.input.shape) == 3 else 1)
    return 2 * n_products
