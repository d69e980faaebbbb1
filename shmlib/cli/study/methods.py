"""The methods that a study compares: each is a kind of features and a classifier."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Method:
    """A kind of features, a `summary` for the report, and whether it can be refitted quickly."""

    feature_kind: str
    summary: str
    is_fast: bool = False


# Our methods come first, and so win ties: they are simpler, and faster to load and to run.
RECORD_METHODS = {
    "modal": Method("modes", "modal frequencies and shapes, linear discriminant", is_fast=True),
    "spectrum": Method("shape", "spectra of all channels, linear discriminant", is_fast=True),
    "dbn": Method("spectrum", "retrofit paper: Welch spectrum per channel, deep belief network"),
    "cnn": Method("peaks", "bridge damage paper: FFT peaks, PCA, CNN"),
    "lstm": Method("peaks", "bridge damage paper: FFT peaks, PCA, LSTM"),
    "dae": Method("peaks", "bridge damage paper: FFT peaks, PCA, deep autoencoder"),
}
IMAGE_METHODS = {
    "paths": Method("surface", "dark paths and tone, support vector machine", is_fast=True),
    "som": Method("texture", "underwater paper: GLCM, self-organising map"),
}
METHODS = RECORD_METHODS | IMAGE_METHODS


def choose_methods(available: dict[str, Method], name: str | None) -> list[str]:
    """Return `name` in lower case, or all of `available` if it is None. Reject any other name."""
    if name is not None and name.lower() not in available:
        raise ValueError(
            f"method must be one of {', '.join(available)} for these files; got {name!r}."
        )
    return [name.lower()] if name else list(available)


def build_classifier(name: str, seed: int, has_temperature: bool) -> Any:
    """Return the unfitted classifier of a method. Only the three networks load TensorFlow.

    The numbers of epochs and steps are empirical: they bound the training time, and are far below
    those of the papers.
    """
    from shmlib.imaging.classifier import SurfaceClassifier
    from shmlib.modal.classifier import ModalClassifier
    from shmlib.models.dbn import DBNClassifier
    from shmlib.models.discriminant import PCADiscriminant
    from shmlib.models.som import SOMClassifier
    from shmlib.models.voting import SoftVotingClassifier
    from shmlib.monitoring.compensation import TemperatureCompensatedEstimator

    if METHODS[name].feature_kind == "peaks":
        from shmlib.models.networks import NetworkClassifier

        network = NetworkClassifier(name.upper(), epochs=50, pretrain_epochs=3, random_state=seed)
        return SoftVotingClassifier(network, n_components=3, steps=800)
    modal = ModalClassifier()
    return {
        "modal": TemperatureCompensatedEstimator(modal) if has_temperature else modal,
        "spectrum": PCADiscriminant(24),
        "dbn": SoftVotingClassifier(
            DBNClassifier(pretrain_epochs=2, epochs=40, random_state=seed), steps=130
        ),
        "paths": SurfaceClassifier(),
        "som": SOMClassifier(random_state=seed),
    }[name]
