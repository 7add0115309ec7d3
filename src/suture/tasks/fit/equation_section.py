"""The model's equation, for the terminal, the report and results.json."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import listed
from suture.base.labels import Labels
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import quantities
from suture.estimators.additive import FinishedLink
from suture.methods.default import equation_text as words
from suture.methods.default.fitted_equation import (
    CoxEquation,
    FittedEquation,
    LinearEquation,
    OrdinalEquation,
)
from suture.methods.default.links import STEPS, Hazards, Link
from suture.outcomes import OutcomeKind
from suture.reporting.document import Block, Code, Heading, Note, Paragraph, Plot, Table
from suture.tasks.fit.equation_plots import curve_plots, nomogram_plot
from suture.validation.diagnostics.equation import ShownEquation, formula_equation
from suture.validation.diagnostics.nomogram import NoNomogram, make_nomogram
from suture.validation.fit_result import FitResult

_UNFOLDED_TERMS = 40


def equation_text(result: FitResult) -> str:
    """The saved model's equation, if it was fitted from a formula."""
    if (shown := _of_formula(result)) is None or shown.formula is None:
        return ""
    text = [] if shown.rare_references else [shown.form.text(brief=True)]
    ratios = shown.formula.ratios_text(result.model.model_.event or 0, shown.labels)
    return "\n\n".join([*text, *_on_withheld(shown), *ratios])


def _of_formula(result: FitResult) -> ShownEquation | None:
    state = result.model.model_
    if not isinstance(equation := state.chain.predictor, FittedEquation):
        return None
    return formula_equation(result, equation, equation.additive(state.event or 0, state.kind.horizons))


def _on_withheld(equation: ShownEquation) -> Iterator[str]:
    if equation.lacks:
        yield (
            f"A level, grade or combination that under {FEWEST_PATIENTS} patients have is withheld, with its "
            "coefficient. The equation as printed lacks it, and does not hold for such a patient"
            + ("; model.suture has it in full." if equation.is_saved else ".")
        )
    if equation.rare_references:
        yield (
            f"The reference level of {listed(equation.rare_references)} is that rare, so the intercept and "
            "the terms that compare with it are withheld too. To print the equation, merge that level, or "
            "name a common one, as in C(COLUMN, ref='LEVEL')."
        )


def equation_json(result: FitResult) -> dict[str, Any]:
    """A formula's coefficients and its ratios or differences, by term. It is empty for any other model."""
    state = result.model.model_
    if (shown := _of_formula(result)) is None or (equation := shown.formula) is None:
        return {}

    def by_term(table: pd.DataFrame) -> Any:
        return json.loads(table.to_json(orient="index", double_precision=15))

    ratios = equation.ratios(state.event or 0)
    content = {
        "formula": equation.formula,
        "shrinkage": equation.shrinkages,
        "coefficients": by_term(shown.coefficients),
        **({"is_partly_withheld": True} if shown.lacks else {}),
        **{_ratios_name(equation, at): by_term(table) for at, table in enumerate(ratios.values())},
    }
    return {"equation": content}


def describe_equation(result: FitResult) -> str:
    """What the methods paragraph says of a formula's model. It is empty for any other."""
    if not isinstance(equation := result.model.model_.chain.predictor, FittedEquation):
        return ""
    effects, is_cox = equation.effects, isinstance(equation, CoxEquation)
    is_ordinal = isinstance(equation, OrdinalEquation)
    competes, is_linear = len(equation.shrinkages) > 1, isinstance(equation, LinearEquation)
    errors = (
        "design-based "
        if effects and effects.is_weighted
        else "cluster-robust " * bool(effects and effects.is_clustered)
    )
    refitted = "baseline hazard was" if is_cox else "intercepts were" if is_ordinal else "intercept was"
    ties = ", with Efron's handling of ties" * is_cox
    sentences = {
        f"We fitted a {equation.family} model{ties}.": not competes,
        f"We fitted a cause-specific Cox model to the event and to its competitor{ties}, and combined them "
        "into cumulative incidences.": competes,
        f"Gaps were imputed {equation.imputations} times, compatibly with that model, and estimates were "
        "pooled by Rubin's rules.": equation.imputations,
        f"For prediction, {'Firth-penalised ' * (not is_linear)}coefficients were shrunk uniformly, and the "
        f"{refitted} then estimated again.": min(equation.shrinkages) < 1,
        f"{equation.effect}s are reported unshrunk, with {errors}95% intervals.": effects,
        "Proportional hazards were checked by Grambsch and Therneau's score test.": is_cox and effects,
        "Proportional odds were checked by a score test of a trend over the steps.": is_ordinal and effects,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def equation_checks(equation: ShownEquation) -> Iterator[str]:
    """The odds, or the event's hazards, if they are not proportional."""
    if equation.formula is not None:
        for tests in equation.formula.proportionality()[:1]:
            if words.not_proportional(tests):
                yield words.judge_proportionality(equation.formula.effect, tests)


def equation_blocks(equation: ShownEquation, kind: OutcomeKind) -> Iterator[Block]:
    formula, link = equation.formula, equation.form.link
    link = link.own if isinstance(link, FinishedLink) else link
    yield Paragraph(_introduction(equation, kind))
    if not equation.rare_references:
        yield Code(equation.form.text(brief=True, tabled=formula is None))
    yield _coefficient_table(equation, link)
    yield from map(Paragraph, _on_withheld(equation))
    yield Note(
        "Terms are in the table's own units. [a = b] is 1 if true and else 0, so the level that is not "
        "listed is the reference. The equation needs every value, while suture predict handles gaps. These "
        "coefficients are meant for prediction"
        + ("." if formula and formula.effects else "; suture pool gives estimates with intervals.")
    )
    if isinstance(link, Hazards):
        steps = link.steps()
        rows = [[f"{value:.6g}" for value in step] for step in steps.to_numpy()]
        headers = [name.replace("_", " ").capitalize() for name in steps]
        yield Table(headers, rows, 0, name=STEPS, data=steps, folded="The baseline hazard, step by step")
    if formula is not None:
        yield from _effect_blocks(formula, kind.rule().event or 0, equation.labels)
    # A points score, whose terms have rules for blanks, has a card. A second scale of points would mislead.
    if equation.is_saved and all(term.blank is None for term in equation.form.terms):
        yield from _nomogram_blocks(equation, kind)


def _coefficient_table(equation: ShownEquation, link: Link) -> Table:
    table = equation.coefficients
    several = len(table.columns) > 1
    headers = ["Term", *(table.columns if several else ["Coefficient"])]
    rows = [
        [equation.labels.in_term(term), *(f"{value:.6g}" for value in values)]
        for term, *values in table.itertuples()
    ]
    if equation.formula is None and link.ratio:  # A spline's terms have no ratio of their own.
        causes = [f"Cause-specific hazard ratio, {cause}" for cause in table]
        headers += causes if several else [link.ratio]
        intercepts = link.intercepts(equation.form.constants)
        for row, (term, *slopes) in zip(rows, table.itertuples(), strict=True):
            row += ["" if term in intercepts else _ratio(term, slope, equation) for slope in slopes]
    data = table.rename(columns={"term": "class term"}).reset_index()
    folded = f"All {len(table):,} terms" * (len(table) > _UNFOLDED_TERMS)
    return Table(headers, rows, 1, name="equation", data=data, folded=folded)


def _ratio(term: str, slope: float, equation: ShownEquation) -> str:
    """``1.52 per 10 years``, with the digits that tell it from 1."""
    step = equation.steps.get(term.strip("`"))
    ratio = float(np.exp(np.clip(slope * (step.size if step else 1), -700, 700)))
    return quantities(ratio, 1)[0] + (f" {step.text(equation.labels)}" if step else "")


def _effect_blocks(equation: FittedEquation, event: int, labels: Labels) -> Iterator[Block]:
    def table(cells: list[list[str]], name: str, data: pd.DataFrame) -> Table:
        return Table(cells[0], cells[1:], name=name, data=data.reset_index())

    if equation.effects is None:
        return
    shown = equation.shown_ratios(event, labels)
    for at, (title, ratios) in enumerate(equation.ratios(event).items()):
        suffix = "_competing" * at
        yield Heading(title)
        yield table(words.ratio_cells(shown[title]), _ratios_name(equation, at), ratios)
        if (curves := equation.curves(event, at))["estimate"].notna().any():
            curves = curves.dropna(subset="estimate")
            drawn = curves.assign(
                column=curves["column"].map(labels), where=curves["where"].map(labels.in_term)
            )
            figure = curve_plots(drawn, equation.effect, is_ratio=not isinstance(equation, LinearEquation))
            caption = "Each curve, unshrunk, against the column's median, with its pointwise 95% band."
            yield Plot(f"splines{suffix}", figure, caption, curves)
        for tests in equation.proportionality()[at : at + 1]:
            yield table(
                words.proportionality_cells(equation.effect, tests, labels),
                words.column_name(words.assumption(equation.effect)) + suffix,
                tests,
            )
            yield Paragraph(words.judge_proportionality(equation.effect, tests))
    yield Note(f"{equation.describe_ratios()} The CSV table and results.json have them for one unit.")


def _ratios_name(equation: FittedEquation, cause: int) -> str:
    return f"{words.column_name(equation.effect)}s" + "_competing" * cause


def _nomogram_blocks(equation: ShownEquation, kind: OutcomeKind) -> Iterator[Block]:
    try:
        if equation.whole is None:
            raise NoNomogram("some of its points would rest on too few patients")
        nomogram = make_nomogram(equation.whole, of_risks=kind.has_classes, hidden=equation.rare_levels)
    except NoNomogram as reason:
        yield Note(f"There is no nomogram, because {reason}.")
        return
    shown = nomogram.under(equation.labels)
    yield Heading("Nomogram")
    yield Plot(
        "nomogram",
        nomogram_plot(shown),
        "Read each column's points on the top scale, add them up, and read the prediction under that total. "
        "Where a column has several axes, use the one that fits the patient. "
        f"The model predicts {kind.describe()}. For a value or a total beyond its axis, use the equation.",
    )
    yield Table(
        ["Axis", "Value", "Points"],
        [[name, text, f"{points:z.1f}"] for name, text, points in shown.marks],
        2,
        name="nomogram",
        data=pd.DataFrame(nomogram.marks, columns=["axis", "value", "points"]),
        folded="The nomogram's points",
    )


def _introduction(equation: ShownEquation, kind: OutcomeKind) -> str:
    if not equation.is_saved:
        return (
            "The saved model has no short equation in these columns; model.suture holds it in full. This is "
            f"the {kind.baseline.name} that it was compared with, fitted on all rows. Its figures are those "
            "under that name above."
        )
    text = "This is the saved model."
    if equation.formula is not None:
        factors = equation.formula.shrinkages
        each = " and, for the competing event, ".join(f"{factor:.3f}" for factor in factors)
        shrunk = "are not shrunk" if min(factors) == 1 else f"include a shrinkage of {each}"
        text += f" Its formula is {equation.formula.formula}, and its coefficients {shrunk}."
    return text
