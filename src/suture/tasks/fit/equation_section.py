"""The model's equation, for the terminal and the report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.methods.default import equation_text as words
from suture.methods.default.fitted_equation import CoxEquation, FittedEquation
from suture.outcomes import OutcomeKind
from suture.reporting.document import Block, Code, Heading, Note, Paragraph, Table
from suture.validation.diagnostics.equation import ShownEquation
from suture.validation.fit_result import FitResult

_UNFOLDED_TERMS = 40


def equation_text(result: FitResult) -> str:
    """The saved model's equation, if it was fitted from a formula."""
    state = result.model.model_
    equation = state.chain.predictor
    if not isinstance(equation, FittedEquation):
        return ""
    return equation.text(state.kind.headline[0], state.kind.horizons, brief=True)


def describe_equation(result: FitResult) -> str:
    """What the methods paragraph says of a Cox equation. It is empty for any other model."""
    if not isinstance(equation := result.model.model_.chain.predictor, CoxEquation):
        return ""
    competes, is_robust = equation.baseline.causes > 1, any(one.is_robust for one in equation.inference)
    sentences = {
        "We fitted a Cox model, with Efron's handling of ties.": not competes,
        "We fitted a cause-specific Cox model to the event and to its competitor, with Efron's handling of "
        "ties, and combined them into cumulative incidences.": competes,
        f"Gaps were imputed {equation.imputations} times, compatibly with that model, and estimates were "
        "pooled by Rubin's rules.": equation.imputations,
        "For prediction, Firth-penalised coefficients were shrunk uniformly, and the baseline hazard was "
        "then estimated again.": min(equation.shrinkages) < 1,
        f"Hazard ratios are reported unshrunk, with {'cluster-robust ' * is_robust}95% intervals. "
        "Proportional hazards were checked by Grambsch and Therneau's score test.": equation.inference,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def equation_checks(equation: ShownEquation) -> Iterator[str]:
    """The event's hazards, if they are not proportional."""
    if isinstance(cox := equation.formula, CoxEquation) and cox.inference:
        tests = words.proportionality_table(cox.design, cox.inference[0])
        if words.not_proportional(tests):
            yield words.judge_proportionality(tests)


def equation_blocks(equation: ShownEquation, kind: OutcomeKind) -> Iterator[Block]:
    yield Paragraph(_introduction(equation, kind))
    yield Code(_risk_text(equation, kind))
    yield _coefficient_table(equation)
    ratios = "odds" if equation.curves is None else "hazard"
    cox = (
        equation.formula if isinstance(equation.formula, CoxEquation) and equation.formula.inference else None
    )
    yield Note(
        "Terms are in the table's own units. [a = b] is 1 if true and else 0, so the level that is not "
        "listed is the reference. The equation needs every value, while suture predict handles gaps. These "
        "coefficients are meant for prediction"
        + ("." if cox else f"; suture pool gives {ratios} ratios with intervals.")
    )
    if equation.curves is not None:
        steps = words.baseline_steps(equation.curves.baseline, kind.horizons)
        rows = [[f"{value:.6g}" for value in step] for step in steps.to_numpy()]
        headers = [name.replace("_", " ").capitalize() for name in steps]
        yield Table(
            headers, rows, 0, name=words.STEPS, data=steps, folded="The baseline hazard, step by step"
        )
    if cox:
        yield from _ratio_blocks(cox)


def _risk_text(equation: ShownEquation, kind: OutcomeKind) -> str:
    if isinstance(equation.formula, CoxEquation):
        return equation.formula.risk_text(kind.horizons, brief=True)
    if equation.formula is not None:
        return equation.formula.text(kind.headline[0])
    if equation.curves is not None:
        return words.curve_text(equation.curves.baseline, kind.horizons, [], brief=True)
    by_class = len(equation.coefficients.columns) > 1
    risk = "exp(score) / sum over the classes of exp(score)" if by_class else "1 / (1 + exp(-score))"
    return f"score = Intercept + sum of coefficient * term\nrisk = {risk}"


def _coefficient_table(equation: ShownEquation) -> Table:
    table = equation.coefficients
    several = len(table.columns) > 1
    headers = ["Term", *(table.columns if several else ["Coefficient"])]
    rows = [[term, *(f"{value:.6g}" for value in values)] for term, *values in table.itertuples()]
    if equation.formula is None and (
        equation.curves or not several
    ):  # A spline's terms have no ratio of their own.
        if several:
            headers += [f"Cause-specific hazard ratio, {cause}" for cause in table]
        else:
            headers.append(f"{'Hazard' if equation.curves else 'Odds'} ratio per unit")
        rows[0] += [""] * len(table.columns)
        for row, ratios in zip(rows[1:], np.exp(table.to_numpy()[1:].clip(-700, 700)), strict=True):
            row += [f"{ratio:.5g}" for ratio in ratios]
    data = table.rename(columns={"term": "class term"}).reset_index()
    folded = f"All {len(table):,} terms" * (len(table) > _UNFOLDED_TERMS)
    return Table(headers, rows, 1, name="equation", data=data, folded=folded)


def _ratio_blocks(cox: CoxEquation) -> Iterator[Block]:
    def table(cells: list[list[str]], name: str, data: pd.DataFrame) -> Table:
        return Table(cells[0], cells[1:], name=name, data=data.reset_index())

    for (cause, coefficients), found, suffix in zip(
        cox.table().items(), cox.inference, ("", "_competing"), strict=False
    ):
        ratios, tests = words.ratio_table(coefficients, found), words.proportionality_table(cox.design, found)
        yield Heading(words.ratios_title(str(cause)))
        yield table(words.ratio_cells(ratios), f"hazard_ratios{suffix}", ratios)
        yield table(words.proportionality_cells(tests), f"proportional_hazards{suffix}", tests)
        yield Paragraph(words.judge_proportionality(tests))
    yield Note(words.describe_ratios(cox.design, cox.inference, cox.imputations))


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
    if equation.calibration is not None:
        text += " The saved model then calibrates these risks, so its own differ."
    return text
