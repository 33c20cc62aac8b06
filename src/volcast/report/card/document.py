"""The whole card, from a release."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from volcast.backtest.stored import LEDGER_PATH, METRICS_PATH, read_ledger
from volcast.data.wording import counted
from volcast.errors import VolcastError
from volcast.release import Release
from volcast.report.card import drawing
from volcast.report.card.breaks import breaks_section
from volcast.report.card.headline import headline
from volcast.report.card.holdout import METHOD, holdout_parts
from volcast.report.card.markdown import Part, Section, bullets, escape, pictures, render
from volcast.report.card.provenance import SPY, data_section
from volcast.report.card.scores import Holdout, read_holdouts
from volcast.report.card.selection import selection_section
from volcast.report.card.usage import (
    gives_distribution,
    horizons,
    models_section,
    purpose_sections,
    use_section,
)
from volcast.report.tables import LOSS_LABELS, listed

# The first and last anchor of the published experiment on SPY, whose scores volcast's designers knew.
_PUBLISHED_HOLDOUT = ("2019-06-17", "2025-12-23")


@dataclass(frozen=True)
class Card:
    """Markdown for MODEL_CARD.md and for the README, and each picture by its path."""

    text: str
    summary: str
    pictures: dict[str, bytes]


@contextmanager
def _naming_bad_records(release: Release) -> Iterator[None]:
    """The schemas leave the cells of tables, and the studies' results, unchecked."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise VolcastError(
            f"The records in {release.root / 'evaluation'} are not as volcast writes them ({error!r:.200}). "
            "Get the release again, or train it again."
        ) from error


def _front_matter(holdouts: list[Holdout], default: str) -> str:
    from huggingface_hub import EvalResult, ModelCardData

    results = [
        EvalResult(
            task_type="time-series-forecasting",
            dataset_type=re.sub(r"[^a-z0-9]+", "-", f"holdout {group}".lower()).strip("-"),
            dataset_name=f"{name}, {holdout.evidence.first} to {holdout.evidence.last}",
            metric_type=loss,
            metric_name=f"{label} of {holdout.evidence.horizon}-day annualised volatility",
            metric_value=holdout.losses(group)[holdout.lead][loss],
        )
        for holdout in holdouts
        if default in holdout.evidence.weights_sha256
        for group, name in holdout.groups.items()
        for loss, label in LOSS_LABELS.items()
        if loss == "mae" or holdout.has_rms(holdout.lead)
    ]
    data = ModelCardData(
        library_name="keras",
        pipeline_tag="time-series-forecasting",
        tags=["volatility", "finance", "onnx", "volcast"],
        model_name=f"volcast {default}" if results else None,
        eval_results=results or None,
    )
    return f"---\n{data.to_yaml(line_break=chr(10))}\n---"


def _introduction(release: Release) -> str:
    entry = release.manifest.model()
    subject = escape(entry.only_ticker) if entry.only_ticker else "an asset"
    extras = (
        ", with quantiles, value at risk (VaR) and expected shortfall (ES)"
        if gives_distribution(entry)
        else ""
    )
    return (
        f"How volatile will {subject} be over the next days? The default model, **{escape(entry.name)}**, "
        f"forecasts realised volatility {escape(listed(horizons(entry)))} trading days ahead from daily "
        f"bars{extras}. It was trained on bars up to **{entry.training_cutoff}**. `volcast card` writes "
        "this page from the release's JSON files."
    )


def _was_known(release: Release, holdout: Holdout) -> bool:
    entry = release.manifest.model(next(iter(holdout.evidence.weights_sha256)))
    first, last = _PUBLISHED_HOLDOUT
    overlaps = holdout.evidence.first <= last and first <= holdout.evidence.last
    return overlaps and SPY in entry.data_sha256.values()


def _honesty(release: Release, holdouts: list[Holdout]) -> Iterator[str]:
    scorings = Counter(scoring["protocol"] for scoring in read_ledger(release))
    if scorings:
        counts = listed(f"{count} for protocol {escape(name)}" for name, count in scorings.items())
        yield (
            f"The ledger, `{LEDGER_PATH}`, records **{counted(scorings.total(), 'holdout scoring')}**: "
            f"{counts}."
        )
    if any(_was_known(release, holdout) for holdout in holdouts):
        yield (
            "This holdout was not wholly unseen. The baselines' and GRU-20's figures on SPY from {} to {} "
            "were known before the other models were designed, and every SPY-only model's before the pooled "
            "protocol was fixed."
        ).format(*_PUBLISHED_HOLDOUT)


def _evidence(release: Release, holdouts: list[Holdout]) -> list[Part]:
    parts: list[Part] = [bullets(_honesty(release, holdouts))]
    if holdouts:
        parts += [f"`{METRICS_PATH}` holds these tables, and finer ones.", METHOD]
    for position, holdout in enumerate(holdouts):
        title = f"Protocol {escape(holdout.protocol)}"
        parts.append(Section(title, holdout_parts(holdout, leading=position == 0)))
    return [Section("Holdout evidence", parts), selection_section(release), breaks_section(release)]


def _results(release: Release, holdouts: list[Holdout]) -> Section:
    picture = drawing.series(holdouts[0]) if holdouts else ()
    return Section("Results", [*headline(release.manifest, holdouts), *picture])


def evidence_parts(release: Release) -> list[Part]:
    """The card without its instructions, for the dashboard."""
    with _naming_bad_records(release):
        holdouts = read_holdouts(release)
        return [
            _results(release, holdouts),
            models_section(release),
            *purpose_sections(release),
            *_evidence(release, holdouts),
            data_section(release),
        ]


def build_card(release: Release) -> Card:
    with _naming_bad_records(release):
        holdouts = read_holdouts(release)
        parts: list[Part] = [
            _front_matter(holdouts, release.manifest.default_model),
            "# volcast: volatility forecasts from daily bars",
            _introduction(release),
            _results(release, holdouts),
            models_section(release),
            *purpose_sections(release),
            use_section(release),
            *_evidence(release, holdouts),
            data_section(release),
        ]
        drawn = {picture.path: picture.draw() for picture in pictures(parts)}
        return Card(render(parts) + "\n", render(headline(release.manifest, holdouts)), drawn)
