"""The model's equation, for the terminal and the report."""

from collections.abc import Iterator

import numpy as np

from suture.methods.default.equation import FittedEquation
from suture.outcomes import OutcomeKind
from suture.reporting.document import Block, Code, Note, Paragraph, Table
from suture.validation.diagnostics.equation import ShownEquation
from suture.validation.fit_result import FitResult

_UNFOLDED_TERMS = 40


def equation_text(result: FitResult) -> str:
    """The saved model's equation, if it was fitted from a formula."""
    state = result.model.model_
    equation = state.chain.predictor
    return equation.text(state.kind.headline[0]) if isinstance(equation, FittedEquation) else ""


def equation_blocks(equation: ShownEquation, kind: OutcomeKind) -> Iterator[Block]:
    table = equation.coefficients
    by_class = len(table.columns) > 1
    yield Paragraph(_introduction(equation))
    if equation.formula is not None:
        yield Code(equation.formula.text(kind.headline[0]))
    else:
        risk = "exp(score) / sum over the classes of exp(score)" if by_class else "1 / (1 + exp(-score))"
        yield Code(f"score = Intercept + sum of coefficient * term\nrisk = {risk}")
    headers = ["Term", *(table.columns if by_class else ["Coefficient"])]
    rows = [[term, *(f"{value:.6g}" for value in values)] for term, *values in table.itertuples()]
    if not by_class and equation.formula is None:  # A spline's terms have no odds ratio of their own.
        ratios = ["", *(f"{ratio:.5g}" for ratio in np.exp(table.iloc[1:, 0].clip(-700, 700)))]
        headers.append("Odds ratio per unit")
        rows = [[*row, ratio] for row, ratio in zip(rows, ratios, strict=True)]
    data = table.rename(columns={"term": "class term"}).reset_index()
    yield Table(
        headers,
        rows,
        1,
        name="equation",
        data=data,
        folded=f"All {len(table):,} terms" * (len(table) > _UNFOLDED_TERMS),
    )
    yield Note(
        "Terms are in the table's own units. [a = b] is 1 if true and else 0, so the level that is not "
        "listed is the reference. The equation needs every value, while suture predict handles gaps. These "
        "coefficients are meant for prediction; suture pool gives odds ratios with intervals."
    )


def _introduction(equation: ShownEquation) -> str:
    if not equation.is_saved:
        return (
            "The saved model has no short equation in these columns; model.suture holds it in full. This is "
            "the logistic regression that it was compared with, fitted on all rows. Its figures are those "
            "under that name above."
        )
    text = "This is the saved model."
    if equation.formula is not None:
        factor = equation.formula.shrinkage
        shrunk = "are not shrunk" if factor == 1 else f"include a shrinkage of {factor:.3f}"
        text += f" Its formula is {equation.formula.formula}, and its coefficients {shrunk}."
    if equation.calibration is not None:
        text += " The saved model then calibrates these risks, so its own differ."
    return text
