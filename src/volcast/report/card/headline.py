"""The results in a few lines: the top of the card, and the figures of the README."""

from collections.abc import Iterator, Mapping

from volcast.release import Manifest
from volcast.report.card.markdown import Part, bullets, escape
from volcast.report.card.scores import Holdout, scored_models
from volcast.report.tables import (
    BETTER,
    LOSS_LABELS,
    MEDIAN_ONLY,
    UNCLEAR,
    UNTESTED,
    WORSE,
    Table,
    decimals,
    find_gap,
    gap_cells,
    listed,
    number,
)

_FORMS = {"frozen": "fitted once", "refit": "refitted yearly", "panel": "panel fit"}
_CLAUSES = {
    WORSE: "worse than",
    UNCLEAR: "not clearly different from",
    UNTESTED: "on too few dates to test against",
    BETTER: "better than",
}


def _finding(holdout: Holdout, group: str, loss: str) -> str:
    """How the lead model stands against every baseline, with what it did not beat named first."""
    comparisons = holdout.comparisons(group)
    standings = {
        name: gap.standing
        for name in holdout.of_form(*_FORMS)
        if (gap := find_gap(comparisons, holdout.lead, name, loss))
    }
    if len(set(standings.values())) == 1:
        return f"{_CLAUSES[next(iter(standings.values()))]} every baseline"
    return "; ".join(
        f"{words} {listed(_rivals(holdout, standings, kind))}"
        for kind, words in _CLAUSES.items()
        if kind in standings.values()
    )


def _rivals(holdout: Holdout, standings: Mapping[str, str], kind: str) -> Iterator[str]:
    """The baselines of one standing. Their forms are named only where another form stands otherwise."""
    families: dict[str, dict[str, str]] = {}
    for name, found in standings.items():
        row = holdout.forecasters[name]
        families.setdefault(row["family"], {})[_FORMS[row["form"]]] = found
    for family, by_form in families.items():
        if forms := [form for form, found in by_form.items() if found == kind]:
            which = "" if len(forms) == len(by_form) else f" ({', '.join(forms)})"
            yield escape(holdout.label(family) + which)


def findings(holdout: Holdout) -> Iterator[str]:
    model = escape(holdout.lead)
    for group, name in holdout.groups.items():
        losses_by_finding: dict[str, list[str]] = {}
        for loss in LOSS_LABELS if holdout.has_rms(holdout.lead) else ["mae"]:
            losses_by_finding.setdefault(_finding(holdout, group, loss), []).append(LOSS_LABELS[loss])
        sentences = (
            f"By {listed(losses)}, {model} was {text}." for text, losses in losses_by_finding.items()
        )
        yield f"**On {escape(name)}.** {' '.join(sentences)}"


def _episode_findings(holdout: Holdout) -> Iterator[str]:
    for episode in holdout.evidence.episodes:
        shares = [
            f"{row['coverage90']:.0%} of outcomes on {escape(name)}"
            for group, name in holdout.groups.items()
            if (row := holdout.losses(group, "episode", episode).get(holdout.lead)) and row["coverage90"] >= 0
        ]
        if shares:
            yield f"**In {escape(episode)}** its 90% band held {listed(shares)}."


def _table(holdouts: list[Holdout]) -> Table:
    rows = [
        [
            holdout.label(model),
            name,
            decimals(losses[model]["mae"]),
            decimals(losses[holdout.har(model)]["mae"]),
            *gap_cells(holdout.comparisons(group), model, holdout.har(model), holdout.has_rms(model)),
            number(losses[model]["coverage90"], ".1%"),
        ]
        for holdout in holdouts
        for model in holdout.models
        for group, name in holdout.groups.items()
        if (losses := holdout.losses(group))
    ]
    header = ["Model", "Scored on", "MAE", "HAR's MAE", "MAE against HAR", "QLIKE against HAR", "In 90% band"]
    return Table(header, rows, text_columns=2).without_blanks()


def _legend(holdouts: list[Holdout]) -> str:
    models = [(holdout, model) for holdout in holdouts for model in holdout.models]
    sentences = [
        "HAR is a range HAR fitted to each scored asset. Below zero favours the model. Brackets hold a 95% "
        f"block-bootstrap interval, and *{UNCLEAR}* means that it includes zero."
    ]
    if any(holdout.har(model) == "har_vix" for holdout, model in models):
        sentences.append("A model that reads VIX is held against a HAR that reads it too.")
    if not all(holdout.has_rms(model) for holdout, model in models):
        sentences.append(f"{MEDIAN_ONLY} Gives only a median, so it is judged by MAE alone.")
    return " ".join(sentences)


def _without_scores(manifest: Manifest, holdouts: list[Holdout]) -> Iterator[str]:
    scored = scored_models(holdouts)
    reasons = {
        False: "**No holdout** was kept for {}: no test on later dates stands behind these weights.",
        True: "**No holdout scores** are stored for the present weights of {}.",
    }
    for declared, reason in reasons.items():
        names = [
            name
            for name, entry in manifest.models.items()
            if name not in scored and entry.has_holdout == declared
        ]
        if names:
            yield reason.format(listed(map(escape, names)))


def headline(manifest: Manifest, holdouts: list[Holdout]) -> list[Part]:
    parts: list[Part] = [*_without_scores(manifest, holdouts)]
    if holdouts:
        periods = dict.fromkeys(f"{each.evidence.first} to {each.evidence.last}" for each in holdouts)
        parts += [
            f"Annualised {holdouts[0].evidence.horizon}-day volatility, forecast on the holdout dates "
            f"({' or '.join(periods)}) by weights that were frozen before scoring.",
            _table(holdouts),
            _legend(holdouts),
            bullets([*findings(holdouts[0]), *_episode_findings(holdouts[0])]),
        ]
    return parts
