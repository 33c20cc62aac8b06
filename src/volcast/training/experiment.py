"""A protocol applied to its data: the fits of each fold, and the final ones."""

import datetime
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from volcast.features import Scaler
from volcast.training.corpus import Corpus
from volcast.training.jobs import FitJob, FitSettings, Network, Rows
from volcast.training.protocol import Candidate, Period, Protocol, ProtocolFile, wrong_key
from volcast.training.splits import Examples, Selected, degraded_copies, fit_scaler, gather_rows, prepare
from volcast.training.tasks import TASKS, Task

FEWEST_TRAINING_ROWS = 100
FEWEST_VALIDATION_ROWS = 20
SPREAD_ROWS = 1000


@dataclass(frozen=True)
class Split:
    """Training rows and their scaler; for a fold, also the validation rows and whose anchors they are."""

    scaler: Scaler
    train: Rows
    validation: Rows | None = None
    validated: Selected = ()


@dataclass(frozen=True)
class Experiment:
    """One feature set of a protocol, on a corpus that is already cut at the cutoff."""

    source: ProtocolFile
    corpus: Corpus
    feature_set: str
    _prepared: dict[tuple[str | None, int], list[Examples]] = field(default_factory=dict)

    @property
    def protocol(self) -> Protocol:
        return self.source.protocol

    @property
    def task(self) -> Task:
        return TASKS[self.feature_set]

    def _examples(self, roles: Sequence[str], window: int) -> list[list[Examples]]:
        """For each asset in `roles`, its examples and then those of its degraded copies."""
        assets = self.corpus.having(roles)
        for asset in assets:
            if (asset.ticker, window) not in self._prepared:
                copies = (asset, *degraded_copies(self.task, window, asset, self.protocol.augment))
                prepared = [prepare(self.task, window, copy, self.corpus.vix) for copy in copies]
                self._prepared[asset.ticker, window] = prepared
        return [self._prepared[asset.ticker, window] for asset in assets]

    def needs(self, window: int) -> str:
        """What a training row needs of an asset, in words."""
        features = self.task.features
        also = ", with volume" * features.needs_volume + ", with VIX" * features.needs_vix
        bars = features.min_bars(window) + self.task.reach
        return f"a row needs {bars} earlier bars with a high and a low{also}, and no fault"

    def training_anchors(self, fold: Period | None, window: int) -> Selected:
        """The anchors whose targets end before `fold`; with no fold, those of the final fit."""
        roles = ("train",) if fold else ("train", "validation")
        before = fold.first if fold else self.protocol.data.cutoff + datetime.timedelta(days=1)
        copies = (examples for group in self._examples(roles, window) for examples in group)
        selected = [(examples, examples.ending_before(before, self.task.reach)) for examples in copies]
        count = sum(len(anchors) for _, anchors in selected)
        if count < FEWEST_TRAINING_ROWS:
            key = f"folds[{self.protocol.folds.index(fold)}].first" if fold else "data.cutoff"
            reason = (
                f"leaves {count} rows to train on, of the {FEWEST_TRAINING_ROWS} needed: {self.needs(window)}"
            )
            raise wrong_key(self.source.path, key, reason)
        return selected

    def validation_anchors(self, fold: Period, window: int) -> Selected:
        originals = [copies[0] for copies in self._examples(("validation",), window)]
        selected = [(examples, examples.within(fold)) for examples in originals]
        known = (np.isfinite(examples.targets[anchors]).all(axis=1) for examples, anchors in selected)
        if (count := sum(rows.sum() for rows in known)) < FEWEST_VALIDATION_ROWS:
            key = f"folds[{self.protocol.folds.index(fold)}]"
            reason = f"holds {count} usable bars of validation assets, of the {FEWEST_VALIDATION_ROWS} needed"
            raise wrong_key(self.source.path, key, reason)
        return selected

    def _row_weights(self, selected: Selected) -> np.ndarray:
        rule, corpus = self.protocol.weights, self.corpus
        twins = Counter(corpus.groups.values())

        def weight(ticker: str) -> float:
            group_size = twins[corpus.groups[ticker]] if ticker in corpus.groups else 1
            return rule.by_class.get(corpus.kinds.get(ticker, ""), 1.0) / group_size**rule.twin_power

        weights = np.concatenate(
            [np.full(len(anchors), weight(examples.asset.ticker or "")) for examples, anchors in selected]
        )
        return (weights / weights.mean()).astype(np.float32)

    def split(self, fold: Period | None, window: int) -> Split:
        trained = self.training_anchors(fold, window)
        scaler = fit_scaler(self.task, window, trained)
        train = replace(gather_rows(self.task, window, trained, scaler), weights=self._row_weights(trained))
        if fold is None:
            return Split(scaler, train)
        validated = self.validation_anchors(fold, window)
        return Split(scaler, train, gather_rows(self.task, window, validated, scaler), validated)

    def network(self, candidate: Candidate) -> Network:
        options = candidate.options.model_dump(exclude_none=True)
        return Network(candidate.architecture, len(self.task.features.outputs), options)

    def jobs(self, candidate: Candidate, split: Split, epochs: int | None = None) -> list[FitJob]:
        """A fit for each seed. Each predicts the validation rows or, without any, a spread of its own."""
        chosen = self.protocol.fit.model_dump(exclude={"seeds"})
        chosen["epochs"] = epochs or chosen["epochs"]
        settings = FitSettings(loss=self.task.loss, **chosen)
        held = split.validation
        watched = held.take(np.isfinite(held.targets).all(axis=1)) if held and settings.patience else None
        spread = slice(None, None, 1 + len(split.train) // SPREAD_ROWS)
        predict = ((held or split.train.take(spread)).inputs,)
        network = self.network(candidate)
        return [
            FitJob(network, settings, seed, split.train, watched, predict) for seed in self.protocol.fit.seeds
        ]


def start_experiment(source: ProtocolFile, corpus: Corpus, feature_set: str) -> Experiment:
    """Cut every asset at the cutoff, before anything else is done with it."""
    return Experiment(source, corpus.until(pd.Timestamp(source.protocol.data.cutoff)), feature_set)
