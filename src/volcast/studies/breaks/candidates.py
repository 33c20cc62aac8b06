"""Fit the candidate detectors and the classical baseline, and calibrate each on the validation series."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from volcast.errors import VolcastError
from volcast.evaluation.calibration import has_collapsed
from volcast.evaluation.classification import auc, best_threshold
from volcast.files import write_whole
from volcast.forecast.break_detector import KERAS, ONNX, Calibration, log_odds
from volcast.forecast.runtimes import Network as Predict
from volcast.studies.breaks.boosting import fit_trees, trees_to_onnx
from volcast.studies.breaks.protocol import CANDIDATES, BreakProtocol, Design
from volcast.studies.breaks.samples import CLASSICAL, Sample
from volcast.training.export import export_onnx
from volcast.training.jobs import FitJob, FitResult, FitSettings, Network
from volcast.training.runner import run_fits

_BATCH = 2000


@dataclass(frozen=True)
class Model:
    """A fitted model: `predict` gives probabilities (rows, 1), and `save` writes it into a release."""

    inputs: tuple[str, ...]
    predict: Predict
    seconds: float
    save: Callable[[Path], None] | None = None

    def scores(self, sample: Sample) -> np.ndarray:
        return log_odds(self.predict([sample.inputs[name] for name in self.inputs])[:, 0])


@dataclass(frozen=True)
class Fitted:
    """`collapsed` is True if it gives nearly every validation series the same answer."""

    model: Model
    calibration: Calibration
    validation_auc: float
    collapsed: bool

    def probabilities(self, sample: Sample) -> np.ndarray:
        return self.calibration.probability(self.model.scores(sample))


def _calibrated(model: Model, validation: Sample, *, as_published: bool = False) -> Fitted:
    scores, labels = model.scores(validation), validation.labels
    calibration = Calibration(1.0, 0.0, float(labels.mean()), 0.5)
    if not as_published:
        platt = LogisticRegression().fit(scores[:, None], labels)
        slope, intercept = platt.coef_.item(), platt.intercept_.item()
        if slope <= 0:  # A model with no skill says only the prior; it is not turned upside down.
            slope, intercept = 0.0, float(log_odds(calibration.prior))
        calibration = replace(calibration, slope=slope, intercept=intercept)
        calibration = replace(calibration, threshold=best_threshold(labels, calibration.probability(scores)))
    called = calibration.probability(scores) >= calibration.threshold
    return Fitted(model, calibration, auc(labels, scores), has_collapsed(called))


def choose_detector(fitted: Mapping[str, Fitted]) -> str:
    """The highest validation AUC, among the candidates that did not collapse."""
    working = [name for name, candidate in fitted.items() if not candidate.collapsed]
    if not working:
        raise VolcastError(
            f"Failed: {', '.join(fitted)} gave one answer for every validation series, so nothing was "
            "frozen. Train on more series, or check the labels."
        )
    return max(working, key=lambda name: fitted[name].validation_auc)


def fit_baseline(train: Sample, validation: Sample) -> Fitted:
    """Logistic regression on each classical statistic, its logarithm and its square, outliers capped."""

    def expand(statistics: np.ndarray) -> np.ndarray:
        capped = np.minimum(statistics, 10)
        return np.hstack([np.log1p(statistics), capped, capped**2])

    started = time.process_time()
    logistic = make_pipeline(FunctionTransformer(expand), StandardScaler(), LogisticRegression(max_iter=2000))
    logistic.fit(train.inputs[CLASSICAL], train.labels)
    seconds = time.process_time() - started
    return _calibrated(
        Model((CLASSICAL,), lambda rows: logistic.predict_proba(rows[0])[:, 1:], seconds), validation
    )


def _boosting(design: Design, protocol: BreakProtocol, train: Sample, validation: Sample) -> Model:
    started = time.process_time()
    trees = fit_trees(
        train.rows(design.inputs), validation.rows(design.inputs), protocol.fit.rounds, protocol.seed
    )
    return Model(
        design.inputs,
        lambda inputs: trees.predict_proba(inputs[0])[:, 1:],
        time.process_time() - started,
        lambda folder: write_whole(folder / ONNX, trees_to_onnx(trees)),
    )


def _job(design: Design, protocol: BreakProtocol, train: Sample, validation: Sample) -> FitJob:
    settings = FitSettings("crossentropy", cosine_decay=True, **protocol.fit.model_dump(exclude={"rounds"}))
    rows = [sample.rows(design.inputs, balanced=not design.as_published) for sample in (train, validation)]
    return FitJob(Network(str(design.architecture)), settings, protocol.seed, rows[0], rows[1])


def _network(design: Design, job: FitJob, result: FitResult) -> Model:
    from volcast.training.fit import build

    network = build(job.network, job.shapes, job.seed, result.weights)

    def save(folder: Path) -> None:
        (folder / KERAS).parent.mkdir(parents=True, exist_ok=True)
        network.save(folder / KERAS)
        export_onnx([folder / KERAS])

    def predict(inputs: Sequence[np.ndarray]) -> np.ndarray:
        blocks = ([array[row : row + _BATCH] for array in inputs] for row in range(0, len(inputs[0]), _BATCH))
        return np.concatenate([network.predict_on_batch(block) for block in blocks])

    return Model(design.inputs, predict, result.seconds, save)


def fit_candidates(
    protocol: BreakProtocol, train: Sample, validation: Sample, scheduler: str | None = None
) -> dict[str, Fitted]:
    designs = {name: CANDIDATES[name] for name in protocol.candidates}
    jobs = {
        name: _job(design, protocol, train, validation)
        for name, design in designs.items()
        if design.architecture
    }
    results = dict(
        zip(jobs, run_fits(list(jobs.values()), "Fitting break detectors", scheduler), strict=True)
    )
    fitted = {}
    for name, design in designs.items():
        if design.architecture:
            model = _network(design, jobs[name], results[name])
        else:
            model = _boosting(design, protocol, train, validation)
        fitted[name] = _calibrated(model, validation, as_published=design.as_published)
    return fitted
