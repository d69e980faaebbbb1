"""`shmlib predict --maps`: score each photograph tile by tile."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import parallel_config
from matplotlib.figure import Figure

from shmlib.arrays import Array
from shmlib.cli.output_directory import OutputDirectory
from shmlib.cli.saved_model.loaders import ImageLoader
from shmlib.cli.saved_model.model import Sample, StudyModel
from shmlib.cli.tables import write_csv
from shmlib.imaging.damage_map import compute_damage_map
from shmlib.io.images import read_image
from shmlib.parallel import map_parallel
from shmlib.plots.charts import escape_mathtext
from shmlib.plots.overlays import draw_damage


def write_damage_maps(
    model: StudyModel,
    files: list[Path],
    output_directory: Path,
    label: str | None,
    n_jobs: int | None = None,
) -> None:
    """Write STEM_map.png and STEM_map.csv for each photograph.

    Parameters
    ----------
    model : StudyModel
        A model of photographs.
    files : list of Path
    output_directory : Path
        The maps of other photographs in it are kept.
    label : str or None
        The class whose probability is mapped. A model without a classifier maps novelty.
    n_jobs : int, optional
        The number of threads that score the tiles.

    Raises
    ------
    ValueError
        If `model` is for records or lacks `label`, or if two files have the same stem.
    """
    if not isinstance(model.source, ImageLoader):
        raise ValueError("--maps needs a model of photographs; got a model of records.")
    if model.classifier and label not in model.labels:
        raise ValueError(f"--map-label must be one of {', '.join(model.labels)}; got {label!r}.")
    stems = Counter(path.stem for path in files)
    if repeated := [stem for stem, count in stems.items() if count > 1]:
        raise ValueError(f"--maps needs distinct file names; got {repeated[0]!r} more than once.")
    names = [f"{stem}_map.{extension}" for stem in stems for extension in ("png", "csv")]
    output = OutputDirectory(output_directory, "predict --maps", names, accumulate=True)
    scale_label = escape_mathtext(f"Score for {label}" if model.classifier else "Novelty")

    def score_tile(tile: Array) -> float:
        sample = Sample(tile)
        if model.classifier is None:
            return model.detectors[0].is_novel(sample)
        probabilities = model.classifier.model.predict_proba(
            sample.get_model_input(model.classifier)
        )
        return probabilities[0, model.labels.index(str(label))]

    with output.stage_result() as directory, parallel_config(n_jobs=n_jobs):
        for path in files:
            image = read_image(path)
            tile_size = min(model.source.side, *image.shape)
            scores = compute_damage_map(image, partial(map_parallel, score_tile), tile_size)
            write_csv(directory / f"{path.stem}_map.csv", _sample_scores(scores, tile_size))
            figure = Figure(figsize=(12, 9), layout="constrained")
            draw_damage(figure.subplots(), image, scores, scale_label)
            figure.savefig(directory / f"{path.stem}_map.png", dpi=140, bbox_inches="tight")


def _sample_scores(scores: Array, tile_size: int) -> pd.DataFrame:
    """Return the row, column and score of the pixels on a grid of half a tile."""
    stride = max(tile_size // 2, 1)
    height, width = scores.shape
    rows, columns = np.mgrid[stride:height:stride, stride:width:stride].reshape(2, -1)
    return pd.DataFrame({"row": rows, "column": columns, "score": scores[rows, columns]})
