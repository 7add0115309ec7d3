"""The report of a pooled analysis, which `pool` writes into a folder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from suture.base.arrays import Level
from suture.base.errors import counted, listed
from suture.base.labels import Labels
from suture.base.notices import shareable
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.base.words import percent
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.words import interval_text, p_value_text
from suture.reporting.document import Block, Document, Heading, Note, Paragraph, Plot, Section, Table
from suture.reporting.imputation_diagnostics import HOW_TO_READ, column_plots, summary_table
from suture.reporting.sections.column_names import names_section
from suture.reporting.sections.gaps import gap_blocks
from suture.reporting.sections.notices import decision_blocks, doubts
from suture.tables.matrix.top_coding import patient_counts
from suture.tasks.pool import findings, words
from suture.tasks.pool.effects import Effect, effects_of, patients_in
from suture.tasks.pool.forest import forest_plots
from suture.tasks.pool.result import PoolRun
from suture.tasks.pool.tipping import tipping_page
from suture.validation.diagnostics.disclosure import are_few
from suture.validation.diagnostics.suppression import FEW

_MOST_PLOTS = 4


def pooled_report(run: PoolRun) -> Document:
    effects, notices, labels = effects_of(run.estimates, run.labels), shareable(run.notices), run.labels
    estimates = _without([name for effect in effects for name in effect.withheld], run.estimates)
    sections = [
        Section("Estimates", [*_forests(estimates, effects, labels), *_estimates(estimates, effects)]),
        Section("Tipping point", _tipping(estimates)),
        Section("Gaps", _gaps(estimates, labels)),
        Section("Imputations", _imputations(estimates, labels)),
        Section("Automatic decisions", decision_blocks(notices, {})),
        Section("Methods", [Paragraph(findings.methods_paragraph(estimates, run.seed))]),
        names_section(labels, estimates.model.formula.columns),
    ]
    subject = f"{words.headline(estimates)[0]}. {findings.describe_rows(estimates)}"
    checks = [*run.warnings, *doubts(notices), *findings.checks(estimates, effects)]
    verdict = findings.finding(estimates, effects, labels) + findings.robustness(estimates)
    return Document(f"Estimates from {run.name}", sections, subject, verdict, checks)


def _without(withheld: list[str], estimates: Estimates) -> Estimates:
    """The estimates, whose notes and tipping points name no ``withheld`` coefficient, nor a rare grade."""
    notes, tipping = estimates.notes, estimates.tipping
    for name in withheld:
        notes = tuple(note.replace(f"'{name}'", "a rare level") for note in notes)
    if tipping:
        terms = [name for name in tipping.terms if name not in withheld]
        tipping = replace(
            tipping, steps=[one.drop(withheld, errors="ignore") for one in tipping.steps], terms=terms
        )
    model = replace(estimates.model, grades=_shown_grades(estimates))
    return replace(estimates, model=model, notes=notes, tipping=tipping)


def _shown_grades(estimates: Estimates) -> tuple[Level, ...]:
    model, problem = estimates.model, estimates.problem
    if not model.grades:
        return ()
    reached = model.analysis.response.where_known(problem.values, problem.schema, "The outcome")
    counts = patient_counts(
        np.nan_to_num(reached, nan=-1).astype(int), patients_in(estimates), len(model.grades)
    )
    return tuple(
        "(a rare grade)" if few else one for one, few in zip(model.grades, are_few(counts), strict=True)
    )


def _has_complete_cases(estimates: Estimates) -> bool:
    return bool(estimates.imputations and estimates.complete_cases)


def _forests(estimates: Estimates, effects: Sequence[Effect], labels: Labels) -> Iterator[Plot]:
    measure, is_ratio = words.effect_name(estimates), bool(estimates.model.analysis.family.ratio)
    caption = (
        f"{measure}s for {labels.in_term(estimates.model.formula.outcome.label)}, with 95% intervals"
        f"{', on a logarithmic scale' * is_ratio}. The line marks no association, and an arrow an interval "
        "that runs on."
    )
    if curves := [effect.title for effect in effects if effect.is_curve and not effect.contrasts]:
        caption += f" The model also has {listed(curves)}, which no one number describes."
    figures = forest_plots(effects, measure, is_ratio=is_ratio, with_complete=_has_complete_cases(estimates))
    for at, figure in enumerate(figures):
        yield Plot(f"forest_{at + 1}", figure, "Continued.") if at else Plot("forest", figure, caption)


def _estimates(estimates: Estimates, effects: Sequence[Effect]) -> Iterator[Block]:
    headers = ["Term", f"{words.effect_name(estimates)} (95% CI)", "p"]
    headers += ["FMI"] * bool(estimates.imputations) + ["Complete cases"] * _has_complete_cases(estimates)
    is_ratio = bool(estimates.model.analysis.family.ratio)
    rows = [row[: len(headers)] for effect in effects for row in _rows(effect, is_ratio=is_ratio)]
    data = pd.DataFrame(
        [(one.name, one.label, *one.pooled, one.p_value) for effect in effects for one in effect.contrasts],
        columns=["term", "contrast", *words.shown_columns(estimates), "p_value"],
    )
    yield Table(headers, rows, name="effects", data=data)
    yield Note(" ".join(_notes(estimates, effects)))
    further = (words.component_table(estimates), words.proportionality_table(estimates))
    yield from (table for table in further if table.rows)


def _rows(effect: Effect, *, is_ratio: bool) -> list[list[str]]:
    """A term with one line to its name needs no heading."""
    rows = [[f"\u2003{effect.reference}", "Reference", "", "", ""]] * bool(effect.reference)
    for one in effect.contrasts:
        pooled, complete = (interval_text(each, is_ratio=is_ratio) for each in (one.pooled, one.complete))
        missing = percent(one.missing_information)
        rows.append(
            [f"\u2003{one.label}{effect.where}", pooled, p_value_text(one.p_value), missing, complete]
        )
    if len(rows) == 1 and not (effect.where or effect.withheld or effect.is_curve):
        return [[f"{effect.title}: {effect.contrasts[0].label}", *rows[0][1:]]]
    is_joint = effect.is_curve or bool(effect.where) or len(effect.contrasts) + len(effect.withheld) > 1
    heading = [effect.title, "A curve" * effect.is_curve, p_value_text(effect.p_value) * is_joint, "", ""]
    withheld = [f"\u2003{counted(len(effect.withheld), 'estimate')}", "Withheld", "", "", ""]
    return [heading, *rows, *[withheld] * bool(effect.withheld)]


def _notes(estimates: Estimates, effects: Sequence[Effect]) -> Iterator[str]:
    if any(effect.where for effect in effects):
        yield "The p beside a term's name tests all its coefficients together, and those of its interactions."
        yield "A column that it acts with is held at its median or its reference level."
    elif len(estimates.tests()) or any(effect.is_curve for effect in effects):
        yield "The p beside a term's name tests all its coefficients together."
    if any(effect.is_curve and effect.contrasts for effect in effects):
        yield "A number that is in several terms is compared between its quartiles."
    if any(effect.withheld for effect in effects):
        yield f"An estimate that rests on fewer than {FEWEST_PATIENTS} patients is withheld."
    if estimates.imputations:
        yield "FMI is the fraction of missing information."
    if estimates.tipping:
        yield "These estimates are for a delta of 0."
    yield "estimates.csv has every coefficient for one unit, with any intercepts and the parts of a curve."


def _tipping(estimates: Estimates) -> Iterator[Block]:
    if estimates.tipping is None:
        return
    note, *terms = tipping_page(estimates, "").sections
    yield from note.blocks
    yield Note("Here a number's estimate is for one unit.")
    for at, section in enumerate(terms[:_MOST_PLOTS], 1):
        yield Heading(section.title)
        for block in section.blocks:  # A term's name may not suit a file.
            yield replace(block, name=f"tipping_{at}") if isinstance(block, Plot | Table) else block


def _gaps(estimates: Estimates, labels: Labels) -> Iterator[Block]:
    problem, formula = estimates.problem, estimates.model.formula
    frame = pd.DataFrame(problem.values, columns=list(problem.schema.names))
    predictors = frame.filter([name for name in formula.columns if name not in formula.outcome_columns])
    predictors = predictors.rename(columns=labels.bare)
    yield from gap_blocks(predictors, patients_in(estimates), is_weighted=bool(estimates.model.weights))
    if (blank := frame.filter(formula.outcome_columns).isna().to_numpy().any(axis=1)).any():
        share = f"{FEW} rows" if are_few(blank.sum()) else f"{percent(np.mean(blank))} of the rows"
        yield Paragraph(f"The outcome was imputed in {share}.")


def _imputations(estimates: Estimates, labels: Labels) -> Iterator[Block]:
    if (draws := estimates.draws) is None:
        return
    table, names = (
        summary_table(draws, estimates.clusters),
        draws.problem.sources(*estimates.model.formula.columns),
    )
    few = [str(count) for count in range(FEWEST_PATIENTS)]
    rows = [
        (labels(name), method, FEW if gaps in few else gaps, *means)
        for name, method, gaps, *means in table.rows
        if name in names
    ]
    yield replace(table, rows=rows)
    plots = column_plots(draws, estimates.clusters, names, _MOST_PLOTS)
    yield from (replace(plot, name=f"imputed_{at}") for at, plot in enumerate(plots, 1))
    others = f" {Setting('diagnostics')} draws the other columns too."
    yield Note(HOW_TO_READ + others * (len(plots) < len(table.rows)))
