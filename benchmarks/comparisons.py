"""Each algorithm of `shmlib` beside what a user would otherwise write, at two sizes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pywt
from joblib import Parallel, delayed
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal

import shmlib
from shmlib.imaging.cracks.scoring import score_masks
from shmlib.modal.subspace import SubspaceModel
from shmlib.simulate.cracks import simulate_cracks
from tests.support import compute_pyoma2_poles, simulate_seasons

rng = np.random.default_rng(7)


@dataclass(frozen=True)
class Comparison:
    """One task, done by `shmlib` and by a peer library.

    Attributes
    ----------
    run_shmlib, run_peer : callable
        The two implementations.
    compare_results : callable
        Takes their results, and returns whether they agree.
    flops : float, optional
        The operations in matrix products, if those dominate the time.
    """

    run_shmlib: Callable[[], Any]
    run_peer: Callable[[], Any]
    compare_results: Callable[[Any, Any], bool] = np.allclose
    flops: float | None = None


def simulate_vibration(samples: int, channels: int) -> np.ndarray:
    """Simulate four noisy resonances, mixed differently in each channel."""
    forces = rng.normal(size=(4, samples))
    modes = [
        signal.lfilter(*signal.iirpeak(f, 30), x)
        for f, x in zip([0.07, 0.2, 0.4, 0.7], forces, strict=True)
    ]
    return np.transpose(modes) @ rng.normal(size=(4, channels)) + rng.normal(
        0, 0.02, (samples, channels)
    )


def generate_labelled_rows(rows: int, features: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    labels = rng.integers(classes, size=rows)
    centres = rng.normal(0, 4 / np.sqrt(features), (classes, features))
    X = centres[labels] + rng.normal(size=(rows, features))
    return ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32), labels


def compare_peaks(samples: int, channels: int, window: int, step: int) -> Comparison:
    x = simulate_vibration(samples, channels)

    def run_peer() -> np.ndarray:
        peak_bins = []
        for channel in x.T.copy():
            windows = sliding_window_view(channel, window)[::step]
            magnitude = np.abs(fft.rfft(windows, workers=2))[:, 1:]
            first = magnitude.argmax(axis=1)
            magnitude[np.arange(len(magnitude)), first] = 0
            peak_bins.append(np.c_[first, magnitude.argmax(axis=1)] + 1)
        return np.stack(peak_bins, axis=1) * 571 / window

    return Comparison(lambda: shmlib.sliding_peaks(x, 571, window, step), run_peer)


def _compute_skimage_features(image: np.ndarray) -> list[float]:
    from skimage.feature import graycomatrix, graycoprops

    matrix = graycomatrix(
        image // 2, [5], np.arange(4) * np.pi / 4, 128, symmetric=True, normed=True
    )
    names = ["ASM", "contrast", "correlation", "homogeneity", "variance", "entropy"]
    return [graycoprops(matrix, name).mean() for name in names]


def _compute_mahotas_features(image: np.ndarray) -> list[float]:
    from mahotas.features import haralick

    return haralick(image // 2, distance=5)[[0, 2], :3].mean(axis=0)


def compare_glcm(count: int, side: int, peer: str) -> Comparison:
    texture = ndimage.gaussian_filter(rng.normal(size=(count, side, side)), (0, 1, 1))
    images = np.clip(128 + 150 * texture, 0, 255).astype(np.uint8)
    compute_row = {"skimage": _compute_skimage_features, "mahotas": _compute_mahotas_features}[peer]

    def compare_results(result: Any, peer_result: np.ndarray) -> bool:
        if peer == "mahotas":  # its diagonal offsets are longer, so only the straight ones compare
            result = shmlib.glcm_features(images, angles=[0, 90])
        names = ["asm", "contrast", "correlation", "idm", "variance"][
            : 3 if peer == "mahotas" else 5
        ]
        return np.allclose(result[names], peer_result[:, : len(names)])

    return Comparison(
        lambda: shmlib.glcm_features(images),
        lambda: np.array(Parallel(2)(delayed(compute_row)(image) for image in images)),
        compare_results,
    )


def compare_som(steps: int) -> Comparison:
    from minisom import MiniSom

    X, y = generate_labelled_rows(800, 8, 4)
    X = X.astype(float)

    def run_peer() -> Any:
        model = MiniSom(8, 8, 8, sigma=3, topology="hexagonal", random_seed=0)
        model.random_weights_init(X)
        model.train(X, steps, random_order=True)
        return model

    return Comparison(
        lambda: shmlib.SOMClassifier(steps=steps, random_state=0).fit(X, y),
        run_peer,
        lambda result, peer_result: (
            result.quantisation_errors(X).mean() <= peer_result.quantization_error(X)
        ),
    )


def compare_rbm(rows: int) -> Comparison:
    from sklearn.linear_model import LinearRegression
    from sklearn.neural_network import BernoulliRBM

    from shmlib.models.rbm import RBM

    latent_factors = rng.normal(size=(rows, 16))
    X = (1 / (1 + np.exp(-latent_factors @ rng.normal(0, 0.5, (16, 512))))).astype(np.float32)

    def score_latent_recovery(model: Any) -> float:
        hidden = model.transform(X[:1000])[:, :200]
        return (
            LinearRegression()
            .fit(hidden, latent_factors[:1000])
            .score(hidden, latent_factors[:1000])
        )

    return Comparison(
        lambda: RBM(1024, "bernoulli", 0.1, 1, 128, random_state=0).fit(X),
        lambda: BernoulliRBM(1024, learning_rate=0.1, batch_size=128, n_iter=1, random_state=0).fit(
            X
        ),
        lambda result, peer_result: (
            score_latent_recovery(result) > score_latent_recovery(peer_result) - 0.05
        ),
        flops=10 * rows * 512 * 1024,
    )


def _fit_keras_model(model: Any, X: np.ndarray, y: np.ndarray, epochs: int) -> float:
    if not model.compiled:
        import keras

        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile("adam", loss, metrics=["accuracy"])
    return model.fit(X, y, 128, epochs, verbose=0).history["accuracy"][-1]


def compare_dbn(rows: int, epochs: int) -> Comparison:
    import keras

    X, y = generate_labelled_rows(rows, 100, 2)
    sizes = [128, 256, 512, 1024]
    model = keras.Sequential(
        [*(keras.layers.Dense(n, "sigmoid") for n in sizes), keras.layers.Dense(2)]
    )
    return Comparison(
        lambda: (
            shmlib.DBNClassifier(sizes, 0, epochs, random_state=0)
            .fit(X, y)
            .history_[-1]["accuracy"]
        ),
        lambda: _fit_keras_model(model, X, y, epochs),  # traced once, and then only trained
        lambda result, peer_result: result > peer_result - 0.02,
        flops=6.0 * rows * epochs * np.dot([100, *sizes], [*sizes, 2]),
    )


def compare_network_sweep(rows: int, epochs: int, folds: int) -> Comparison:
    import keras
    from keras import layers

    from shmlib.models import trainer
    from shmlib.models.networks import NetworkClassifier
    from shmlib.parallel import map_parallel

    X, y = generate_labelled_rows(rows, 3, 6)
    bodies = {
        "CNN": lambda: [
            layers.Reshape((-1, 1)),
            *(layers.Conv1D(n, 3, padding="same", activation="relu") for n in (16, 32)),
            layers.MaxPooling1D(padding="same"),
            layers.Flatten(),
        ],
        "LSTM": lambda: [layers.Reshape((-1, 1)), layers.LSTM(32)],
        "DAE": lambda: [layers.Dense(n, "relu") for n in (128, 64, 32)],
    }

    def fit_network(name: str) -> float:
        model = NetworkClassifier(name, epochs=epochs, pretrain_epochs=0, random_state=0)
        return model.fit(X, y).history_[-1]["accuracy"]

    def run_shmlib() -> list[float]:
        trainer._cached_trainer.cache_clear()  # so that tracing is timed in every round
        return map_parallel(fit_network, list(bodies) * folds)

    def run_peer() -> list[float]:
        stacks = (
            [*bodies[name](), layers.Dense(64, "relu"), layers.Dense(6)]
            for name in list(bodies) * folds
        )
        return [_fit_keras_model(keras.Sequential(stack), X, y, epochs) for stack in stacks]

    return Comparison(
        run_shmlib,
        run_peer,
        lambda result, peer_result: np.mean(result) > np.mean(peer_result) - 0.02,
    )


def compare_psd(seconds: int) -> Comparison:
    x, frequencies = simulate_vibration(826 * seconds, 12), np.linspace(0.5, 6.9, 100)

    def run_peer() -> np.ndarray:
        with fft.set_workers(2):
            bins, density = signal.welch(x.T, 826, nperseg=16_384)
        return np.log10([np.interp(frequencies, bins, row) for row in density])

    return Comparison(lambda: shmlib.log_psd(x, 826, frequencies), run_peer)


def compare_denoising(samples: int) -> Comparison:
    x = simulate_vibration(samples, 47)
    x /= x.std()

    def apply_equation_9(w: np.ndarray) -> np.ndarray:
        result, is_above_threshold = np.zeros_like(w), np.abs(w) > 2
        magnitude = np.abs(w[is_above_threshold])
        result[is_above_threshold] = np.sign(w[is_above_threshold]) * (
            magnitude - 2 * np.exp(-np.cbrt(magnitude - 2)) / (magnitude**5 - 31) ** 0.2
        )
        return result

    def run_peer() -> np.ndarray:
        approximation, *details = pywt.wavedec(x, "db4", level=4, axis=0)
        return pywt.waverec([approximation, *map(apply_equation_9, details)], "db4", axis=0)

    return Comparison(lambda: shmlib.wavelet_denoise(x, threshold=2), run_peer)


def compare_modal_poles(seconds: int, channels: int, lags: int, order: int) -> Comparison:
    x = simulate_vibration(100 * seconds, channels)

    def compare_results(result: Any, peer_result: Any) -> bool:
        pole_frequencies = [result.frequencies[result.orders == 8], peer_result[0][:, 8]]
        return np.allclose(
            *(np.unique(f[np.isfinite(f)].round(6)) for f in pole_frequencies), rtol=2e-3
        )

    return Comparison(
        lambda: SubspaceModel(x, 100, lags).compute_poles(range(1, order + 1)),
        lambda: compute_pyoma2_poles(x, 100, lags, order),
        compare_results,
    )


def compare_automatic_modes(seconds: int) -> Comparison:
    from pyoma2.algorithms import SSI
    from pyoma2.setup import SingleSetup

    x = simulate_vibration(100 * seconds, 6)

    def run_peer() -> np.ndarray:
        """Return the stable poles of its stabilisation diagram, with manual settings."""
        setup, algorithm = SingleSetup(x, 100), SSI(name="ssi", method="cov", br=40, ordmax=60)
        setup.add_algorithms(algorithm)
        setup.run_all()
        return algorithm.result.Fn_poles[algorithm.result.Lab == 1]

    def compare_results(result: Any, stable: np.ndarray) -> bool:
        relative_errors = np.abs(stable[:, None] / result.frequencies - 1)
        return len(result) >= 4 and np.sum(relative_errors.min(axis=0) < 0.01) >= 4

    return Comparison(lambda: shmlib.identify_modes(x, 100), run_peer, compare_results)


def compare_audit(rows: int) -> Comparison:
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold, permutation_test_score

    groups = np.arange(rows) % 40
    y = rng.permutation(rows) % 2  # mixed within the groups, which is all that the peer can shuffle
    X, model = rng.normal(size=(rows, 20)) + 0.4 * y[:, None], LogisticRegression()
    options = {"groups": groups, "cv": GroupKFold(5), "n_permutations": 99, "n_jobs": 2}
    return Comparison(
        lambda: shmlib.audit(model, X, y, groups, permutations=99, n_jobs=2),
        lambda: permutation_test_score(model, X, y, scoring="balanced_accuracy", **options),
        lambda result, peer_result: (
            abs(result.held_out.value - peer_result[0]) < 0.02 and result.p_value == peer_result[2]
        ),
    )


def compare_control_chart(years: int) -> Comparison:
    from sklearn.covariance import EmpiricalCovariance
    from sklearn.linear_model import HuberRegressor

    frequencies, temperatures = simulate_seasons(rng, "h", days=365 * years, modes=14)
    frequencies.iloc[-500:] *= 0.98
    year = slice(8760)

    def run_shmlib() -> Any:
        model = shmlib.ControlChart().fit(frequencies[year], temperatures=temperatures[year])
        return model.judge(frequencies, temperatures).status == "alarm"

    def run_peer() -> Any:
        logs, regressors = np.log(frequencies), np.c_[temperatures, temperatures.clip(upper=0)]
        residuals = logs.apply(
            lambda f: f - HuberRegressor().fit(regressors[year], f[year]).predict(regressors)
        )
        medians = residuals.rolling("7D").median()
        distances = EmpiricalCovariance().fit(medians[year]).mahalanobis(medians)
        return distances > distances[year].max()

    return Comparison(
        run_shmlib, run_peer, lambda result, peer_result: result.iloc[-1] and peer_result[-1]
    )


def compare_crack_mask(height: int, width: int) -> Comparison:
    from skimage.filters import sato

    image, truth = (
        np.pad(part, [(0, height - 500), (0, width - 500)], "symmetric")
        for part in simulate_cracks(np.random.default_rng(4), 500)
    )

    def compare_results(result: np.ndarray, ridges: np.ndarray) -> bool:
        peer_result = ridges > np.quantile(ridges, 1 - truth.mean())
        return score_masks([result], [truth])["F1"] >= score_masks([peer_result], [truth])["F1"]

    return Comparison(
        lambda: shmlib.crack_mask(image),
        lambda: sato(image.astype(np.float32), (1, 2, 3)),
        compare_results,
    )


_PEAK_SIZES = [
    (6000, 47, 1142, 1),
    (60_000, 4, 1024, 1),
    (6000, 47, 1142, 24),
    (6000, 47, 1142, 1142),
]
_PEAK_SIZES += [(60_000, 4, 64, 16), (60_000, 4, 4096, 32), (2000, 1, 256, 128)]
# Maps the names of a task and its peer to a comparison for each size.
COMPARISONS: dict[tuple[str, str], dict[str, Callable[[], Comparison]]] = {
    ("Sliding peaks", "batched `scipy.fft.rfft`"): {
        "{:,} × {}, window {}, step {}".format(*size): partial(compare_peaks, *size)
        for size in _PEAK_SIZES
    },
    **{
        ("GLCM features", name): {
            f"{count} of {side} × {side}": partial(compare_glcm, count, side, peer)
            for count, side in [(512, 128), (512, 256)]
        }
        for peer, name in [
            ("skimage", "scikit-image, two processes"),
            ("mahotas", "mahotas, two processes"),
        ]
    },
    ("SOM training", "MiniSom"): {f"{n:,} steps": partial(compare_som, n) for n in (2000, 50_000)},
    ("RBM epoch", "`BernoulliRBM`"): {
        f"{n:,} rows": partial(compare_rbm, n) for n in (2560, 26_880)
    },
    ("DBN fine-tuning", "Keras `fit`"): {
        f"{n:,} rows, 3 epochs": partial(compare_dbn, n, 3) for n in (2560, 26_880)
    },
    ("CNN, LSTM and DAE sweep", "a loop of Keras `fit`"): {
        f"{3 * folds} fits, {n:,} rows, {epochs} epochs": partial(
            compare_network_sweep, n, epochs, folds
        )
        for n, epochs, folds in [(6000, 5, 2), (28_800, 8, 5)]
    },
    ("Subspace identification", "pyOMA2"): {
        "{} s × {}, {} lags, order {}".format(*size): partial(compare_modal_poles, *size)
        for size in [(240, 5, 40, 60), (2400, 12, 30, 80)]
    },
    ("`identify_modes`", "pyOMA2's `SSI`, 40 lags, order 60"): {
        f"{s:,} s × 6": partial(compare_automatic_modes, s) for s in (360, 3600)
    },
    ("`audit`", "`permutation_test_score`, two processes"): {
        f"{n:,} rows, 99 shuffles": partial(compare_audit, n) for n in (2000, 20_000)
    },
    ("`ControlChart`", "scikit-learn and pandas"): {
        f"{n} years, hourly": partial(compare_control_chart, n) for n in (2, 20)
    },
    ("`crack_mask`", "scikit-image's Sato filter, three scales"): {
        f"{h:,} × {w:,}": partial(compare_crack_mask, h, w) for h, w in [(1000, 1200), (3000, 4000)]
    },
    ("`log_psd`", "`scipy.signal.welch`"): {
        f"{s} s × 12": partial(compare_psd, s) for s in (60, 300)
    },
    ("Wavelet denoising", "PyWavelets and NumPy"): {
        f"{n:,} × 47": partial(compare_denoising, n) for n in (2858, 360_000)
    },
}
