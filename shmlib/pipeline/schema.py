"""The schema of `params.yaml`: a class for each section. The values are in that file alone."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    NegativeInt,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    WrapValidator,
    field_validator,
)

_MIN_PERMUTATIONS = 19  # the smallest p-value is 1 / (permutations + 1), and must reach 0.05


def _preserve_integer(value: Any, validate: Any) -> float:
    """Validate a real number, and leave an integer as one, so that tables print it as typed."""
    validated = validate(value)
    return value if type(value) is int else validated


def _limit_by(key: str, get_maximum: Callable[[int], int] = int) -> AfterValidator:
    """Limit a positive integer by a function of `key`, an earlier setting of the same section."""

    def validate(value: int, info: ValidationInfo) -> int:
        if (other := info.data.get(key)) and value > (maximum := get_maximum(other)):
            raise ValueError(f"expected 1 to {maximum}, since {key} = {other}")
        return value

    return AfterValidator(validate)


_INTEGER_PRESERVED = WrapValidator(_preserve_integer)
type Real = Annotated[float, Field(allow_inf_nan=False), _INTEGER_PRESERVED]
type Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), _INTEGER_PRESERVED]
type NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), _INTEGER_PRESERVED]
type Fraction = Annotated[float, Field(ge=0, le=1), _INTEGER_PRESERVED]
type OpenFraction = Annotated[float, Field(gt=0, lt=1)]
type NonEmpty[T] = Annotated[list[T], Field(min_length=1)]
type Pair[T] = Annotated[list[T], Field(min_length=2, max_length=2)]
type LevelCount = Annotated[int, Field(ge=2, le=256)]
type FoldCount = Annotated[int, Field(ge=2)]
type Seed = NonNegativeInt
type Architecture = Literal["CNN", "LSTM", "DAE", "BP", "BiLSTM", "Transformer", "GTN"]
type RecordKind = Literal["ambient", "passage"]


class Section(BaseModel, extra="forbid", coerce_numbers_to_str=True, defer_build=True):
    """One top-level section of `params.yaml`. Its key is the class's name in snake case."""


class Beam(Section):
    seed: Seed
    undamaged: PositiveInt
    per_damage_level: PositiveInt
    noise: NonNegative


class Denoising(Section):
    wavelet: str
    level: PositiveInt
    threshold: NonNegative | None
    alpha: Positive
    beta: Positive


class ThresholdSearch(Section):
    trials: PositiveInt
    exponents: Pair[Positive]
    seed: Seed


class Windows(Section):
    rows_per_class: PositiveInt
    threshold_unit: Literal["noise", "signal"]
    window: Annotated[PositiveInt, _limit_by("rows_per_class")]
    step: PositiveInt
    n_peaks: Annotated[PositiveInt, _limit_by("window", lambda window: window // 2)]
    distinct: bool
    test_share: OpenFraction
    unseen_step: PositiveInt
    seed: Seed


class Networks(Section):
    components: PositiveInt
    width: PositiveInt
    epochs: PositiveInt
    pretrain_epochs: NonNegativeInt
    learning_rate: Positive
    batch_size: PositiveInt
    seed: Seed


class FeatureChoices(Section):
    epochs: PositiveInt
    select_fold: bool
    folds: FoldCount
    dimensions: list[PositiveInt]
    dimension_epochs: PositiveInt


class Algorithms(Section):
    networks: list[Architecture]
    rows: PositiveInt
    epochs: PositiveInt
    raw_rows: dict[Architecture, PositiveInt]
    raw_epochs: PositiveInt
    trials: PositiveInt


class Transfer(Section):
    networks: list[Architecture]
    source_epochs: PositiveInt
    frozen_epochs: NonNegativeInt
    epochs: PositiveInt
    learning_rate: Positive


class CableStayed(Section):
    normal_rows: PositiveInt
    abnormal_rows: PositiveInt
    control_runs: PositiveInt
    fresh_runs: PositiveInt
    epochs: PositiveInt
    seed: Seed


class Leakage(Section):
    records_per_class: PositiveInt
    step: PositiveInt
    folds: FoldCount
    epochs: PositiveInt
    deals: PositiveInt
    overlap_steps: list[PositiveInt]


class Replicates(Section):
    sets: PositiveInt
    seed: Seed
    network_seeds: PositiveInt


class ModalAnalysis(Section):
    records: PositiveInt
    seed: Seed


class Modal(Section):
    components: PositiveInt
    fresh_seed: Seed
    fresh_records: PositiveInt
    sweep_records: PositiveInt
    sensors: NonEmpty[PositiveInt]
    noise: NonEmpty[NonNegative]


class Detection(Section):
    false_alarm_rate: Fraction
    calibration_sets: PositiveInt
    calibration_records: PositiveInt
    fresh_undamaged: PositiveInt
    fresh_per_level: PositiveInt
    moved_cracks: list[PositiveInt]
    gain_error: Real
    seed: Seed


class BeamComparison(Section):
    seed: Seed
    test_records: PositiveInt
    window_step: PositiveInt
    epochs: PositiveInt


class Railway(Section):
    archive: str | None
    seed: Seed
    records_per_day: dict[RecordKind, Positive]
    shift: Real
    drift: NonNegative


class Spectra(Section):
    segment: PositiveInt
    block_weeks: Positive


class Baselines(Section):
    trees: PositiveInt
    tsne_rows: PositiveInt
    seed: Seed


class Dbn(Section):
    layers: list[PositiveInt]
    pretrain_epochs: NonNegativeInt
    epochs: PositiveInt
    learning_rate: Positive
    gaussian_rate: Positive
    bernoulli_rate: Positive
    batch_size: PositiveInt
    random_state: Seed | None


class GridSearch(Section):
    depths: list[PositiveInt]
    learning_rates: list[Positive]
    pretrain_epochs: list[NonNegativeInt]
    epochs: list[PositiveInt]
    rows: PositiveInt
    kinds: list[RecordKind]
    long_updates: PositiveInt


class CrossValidation(Section):
    folds: FoldCount
    block_folds: FoldCount
    shown_pretrain_epochs: PositiveInt
    rows: PositiveInt | None
    dense_frequencies: list[PositiveInt]
    dense_folds: FoldCount
    noise: list[NonNegative]
    seed: Seed


class RetrofitAudit(Section):
    folds: FoldCount
    rows: PositiveInt | None
    labels: PositiveInt
    label_seeds: PositiveInt
    label_steps: PositiveInt
    pretrain_updates: PositiveInt


class Tracking(Section):
    commissioning_days: Positive
    folds: FoldCount
    dbn_epochs: PositiveInt
    tolerance: NonNegative
    drifts: list[NonNegative]
    drift_seeds: PositiveInt
    permutations: NonNegativeInt
    twin_seeds: PositiveInt
    shifts: list[Real]
    sweep_every: PositiveInt


class Concrete(Section):
    seed: Seed
    dives: PositiveInt
    per_class: PositiveInt
    per_novel: NonNegativeInt


class Glcm(Section):
    region: PositiveInt | None
    median: PositiveInt
    distance: Annotated[PositiveInt, _limit_by("region", lambda region: region - 1)]
    levels: LevelCount


class Criterion(Section):
    distances: list[PositiveInt]
    levels: list[LevelCount]


class Som(Section):
    rows: PositiveInt
    columns: PositiveInt
    steps: PositiveInt
    radius: Positive
    neighbourhood: Literal["gaussian", "bubble"]
    schedule: Literal["linear", "inverse"]
    learning_rate: Positive
    decay_steps: PositiveInt | None
    init: Literal["samples", "uniform"] | Real
    scale: bool
    random_state: Seed | None


class TextureTest(Section):
    steps: list[PositiveInt]
    folds: FoldCount
    seed: Seed


class TextureAudit(Section):
    seeds: PositiveInt
    shuffles: PositiveInt
    images_per_condition: PositiveInt
    turbidity: list[Fraction]
    lamp_elevation: list[Real]
    rotation: list[Real]
    scale: list[Positive]


class CrackMasks(Section):
    images: PositiveInt
    turbidities: list[Fraction]
    widths: list[Positive]
    blurs: NonEmpty[NonNegative]
    seed: Seed


class DamageMap(Section):
    walls: PositiveInt
    shape: Pair[PositiveInt]
    defects: NonNegativeInt
    overlap: Fraction
    seed: Seed


class TextureComparison(Section):
    seed: Seed
    dives: PositiveInt
    per_class: PositiveInt


class Cracks(Section):
    test_share: OpenFraction
    seed: Seed


class OwnModel(Section):
    records: PositiveInt
    seed: Seed


class YourData(Section):
    folder: str | None
    fs: Positive | None
    channels: list[str] | str | None
    method: str | None
    folds: FoldCount
    inner_folds: FoldCount
    permutations: Annotated[int, Field(ge=_MIN_PERMUTATIONS)]
    false_alarm_rate: Fraction
    in_line: bool
    show_images: bool
    note: str | None
    n_jobs: PositiveInt | NegativeInt | None = None  # optional, since older files lack it
    scheduler: str | None
    seed: Seed

    @field_validator("fs", mode="before")
    @classmethod
    def strip_unit(cls, fs: Any) -> Any:
        """Accept a sampling rate with its unit, such as "100 Hz"."""
        return fs.lower().removesuffix("hz").strip() if isinstance(fs, str) else fs

    @field_validator("channels")
    @classmethod
    def split_names(cls, names: list[str] | str | None) -> list[str] | None:
        """Accept the channel names as one comma-separated string."""
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names
