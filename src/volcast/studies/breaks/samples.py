"""A protocol's series by role, and their inputs as arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volcast.features.break_channels import Profile
from volcast.features.break_inputs import break_inputs
from volcast.features.break_series import asset_series
from volcast.files import sha256_file
from volcast.forecast.break_scan import NULL_LENGTH
from volcast.studies.breaks.classical import classical_statistics
from volcast.studies.breaks.generator import NO_BREAK, Example, generate, make_sources
from volcast.studies.breaks.labelled import read_labelled, split_labelled
from volcast.studies.breaks.protocol import Labelled, Recipe
from volcast.studies.breaks.sources import Source
from volcast.training.corpus import read_corpus
from volcast.training.jobs import Rows
from volcast.training.protocol import wrong_key

ROLES = ("train", "validation", "unseen")
CLASSICAL = "classical"
Sources = Mapping[str, Source]


@dataclass(frozen=True)
class Sample:
    """Examples as arrays, a row each. `inputs` holds the classical statistics too."""

    inputs: Mapping[str, np.ndarray]
    kinds: np.ndarray
    sources: np.ndarray
    groups: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return self.kinds != NO_BREAK

    def rows(self, names: Sequence[str], *, balanced: bool = False) -> Rows:
        """With `balanced`, each class weighs as much in all as the other."""
        labels = self.labels
        weights = np.where(labels, 0.5 / labels.mean(), 0.5 / (1 - labels.mean())) if balanced else None
        return Rows(tuple(self.inputs[name] for name in names), labels[:, None].astype(np.float32), weights)


def tabulate(examples: Iterable[Example], names: Sequence[str]) -> Sample:
    rows = []
    for example in examples:
        boundary = example.boundary
        inputs = [array[0] for array in break_inputs(Profile(boundary.series), [boundary.cut], names)]
        rows.append((example.kind, example.source, example.group, classical_statistics(boundary), *inputs))
    kinds, sources, groups, *arrays = (np.array(column) for column in zip(*rows, strict=True))
    return Sample(dict(zip((CLASSICAL, *names), arrays, strict=True)), kinds, sources, groups)


def read_sources(recipe: Recipe) -> tuple[dict[str, Sources], dict[str, str]]:
    """Each role's sources of series without a break, and the hashes of the files behind them."""
    data = recipe.protocol.data
    if data is None:
        return dict.fromkeys(ROLES, make_sources(None)), {}
    corpus = read_corpus(data, recipe.path)
    sources: dict[str, Sources] = {}
    for role in ROLES:
        assets = {
            ticker: asset_series(asset.until(pd.Timestamp(data.cutoff)))[0]
            for ticker, asset in corpus.assets.items()
            if corpus.roles.get(ticker) == role
        }
        if max(map(len, assets.values()), default=0) < NULL_LENGTH:
            reason = f"must give the role {role} to an asset with {NULL_LENGTH:,} returns before the cutoff"
            raise wrong_key(recipe.path, "data.assets", reason)
        sources[role] = make_sources(assets)
    return sources, dict(corpus.sha256)


def table_hashes(recipe: Recipe, tables: Labelled | None) -> dict[str, str]:
    return {path.name: sha256_file(path) for path in recipe.files(tables)} if tables else {}


def examples_by_role(recipe: Recipe, sources: Mapping[str, Sources]) -> Mapping[str, Iterable[Example]]:
    """Generated series are made as they are read, the same ones on every call."""
    protocol = recipe.protocol
    if protocol.labelled:
        return split_labelled(read_labelled(*recipe.files(protocol.labelled)), protocol.seed)
    return {
        role: generate(sources[role], getattr(protocol.generated, role), (protocol.seed, number))
        for number, role in enumerate(ROLES)
    }
