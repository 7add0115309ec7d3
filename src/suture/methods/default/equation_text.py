"""An additive model in words and figures from which a reader can compute a risk."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from suture.base.errors import listed
from suture.engines.hazards.baseline import Baseline
from suture.mice.pooling.hazards import HazardInference
from suture.mice.pooling.words import interval_text, p_value_text
from suture.outcomes.survival import written
from suture.tables.formula.bases import Spline
from suture.tables.formula.design import Design

INTERCEPT, ALL_TERMS, STEPS = "Intercept", "All terms", "baseline_hazard"
CAUSES = {1: ["coefficient"], 2: ["event", "competing"]}
"""The names of the scores' columns, by how many causes there are."""

_SIGNIFICANT = 0.05
_ONE_CAUSE = "risk by time t = 1 - S0(t)^exp(score)"
_TWO_CAUSES = """\
risk by time t = sum over the baseline's steps up to t, in order, of
    exp(-before) * a / (a + b) * (1 - exp(-a - b))
a = the step's event hazard * exp(score)
b = the step's competing hazard * exp(competing score)
before = sum of a + b over the earlier steps"""

Pieces = Iterable[tuple[str, float]]
"""Each term and its multiple. The first is the constant."""


def score_text(name: str, pieces: Pieces) -> str:
    (_, constant), *terms = pieces
    lines = [f"    {'-' if size < 0 else '+'} {abs(size):.10g} * {piece}" for piece, size in terms if size]
    return "\n".join([f"{name} = {constant:.10g}", *lines])


def recalibration_text(shift: float, slope: float, floor: float) -> str:
    """What a recalibrated logistic model does to its equation's risk."""
    odds = f"log((risk + {floor:g}) / (1 - risk + {floor:g}))"
    score = score_text("recalibrated score", [(INTERCEPT, shift), (odds, slope)])
    risk = "recalibrated risk = 1 / (1 + exp(-recalibrated score))"
    return f"The model was recalibrated, and gives this in place of that risk:\n{risk}\n{score}"


def curve_text(
    baseline: Baseline, horizons: Sequence[float], scores: Sequence[Pieces], *, brief: bool
) -> str:
    """A Cox model of each cause. Without ``scores``, the reader is sent to a table of coefficients."""
    names = ["score", "competing score"][: baseline.causes]
    sums = [*map(score_text, names, scores)] or [
        f"{name} = {INTERCEPT} + sum of coefficient * term" for name in names
    ]
    if baseline.causes == 1:
        survival = zip(horizons, np.exp(-baseline.cumulative_at(np.array(horizons))[:, 0]), strict=True)
        return "\n".join(
            [_ONE_CAUSE, *(f"S0({written(time)}) = {share:.10g}" for time, share in survival), *sums]
        )
    steps = baseline_steps(baseline, horizons).to_csv(index=False, float_format="%.10g", lineterminator="\n")
    where = f" are in the report's table {STEPS}.csv." if brief else f":\n{steps.strip()}"
    return "\n".join([_TWO_CAUSES, *sums, f"The baseline's steps{where}"])


def baseline_steps(baseline: Baseline, horizons: Sequence[float]) -> pd.DataFrame:
    """What each cause's baseline hazard gains in each step of time, up to the last horizon."""
    reached, between = baseline.knots <= max(horizons), np.setdiff1d(horizons, baseline.knots)
    times = np.append(baseline.knots[reached], between)
    order = np.argsort(times, kind="stable")
    gains = np.diff(np.vstack([baseline.cumulative[reached], baseline.cumulative_at(between)])[order], axis=0)
    steps = pd.DataFrame(gains, columns=[f"{cause}_hazard" for cause in CAUSES[2][: baseline.causes]])
    steps.insert(0, "time", times[order][1:])
    return steps[gains.any(axis=1)].reset_index(drop=True)


def ratio_table(coefficients: pd.Series, inference: HazardInference) -> pd.DataFrame:
    """Each term's unshrunk hazard ratio with its interval, and the ratio that the equation uses."""
    logs = np.column_stack([inference.log_ratios, coefficients.iloc[1:]])
    return pd.DataFrame(
        np.exp(logs.clip(-700, 700)), coefficients.index[1:], ["hazard_ratio", "low", "high", "in_equation"]
    )


def ratio_cells(ratios: pd.DataFrame) -> list[list[str]]:
    """A `ratio_table` as text, headers first."""
    rows = [
        [str(term), interval_text(interval, is_ratio=True), f"{used:#.5g}"]
        for term, *interval, used in ratios.itertuples()
    ]
    return [["Term", "Unshrunk (95% CI)", "In the equation"], *rows]


def proportionality_table(design: Design, inference: HazardInference) -> pd.DataFrame:
    terms = pd.Index([*(term.label for term in design.terms), ALL_TERMS], name="term")
    return pd.DataFrame(inference.proportionality, terms, ["chi_square", "df", "p_value"])


def proportionality_cells(tests: pd.DataFrame) -> list[list[str]]:
    """A `proportionality_table` as text, headers first."""
    rows = [
        [str(term), f"{size:.2f}", f"{df:.0f}", p_value_text(p)]
        for term, size, df, p in tests.dropna().itertuples()
    ]
    return [["Proportional hazards", "Chi-square", "df", "p"], *rows]


def ratios_title(cause: str) -> str:
    titles = {"event": "the event", "competing": "the competing event"}
    return f"Cause-specific hazard ratios of {titles[cause]}" if cause in titles else "Hazard ratios"


def describe_ratios(design: Design, inference: Sequence[HazardInference], imputations: int) -> str:
    is_curved = any(len(term.bases) > 1 or isinstance(term.bases[0], Spline) for term in design.terms)
    competes, has_blanks = len(inference) > 1, any(np.isnan(one.log_ratios).any() for one in inference)
    return " ".join(
        [
            "Unshrunk ratios are from the rows that the model was developed on, and are the ones to quote.",
            "Those in the equation include any shrinkage and recalibration, and are for prediction.",
            *[f"Ratios are pooled over {imputations} imputations by Rubin's rules."] * bool(imputations),
            *["Rows repeat within patients or groups, so errors are cluster-robust."]
            * inference[0].is_robust,
            *["A cause-specific ratio compares rates in those with neither event, not risks."] * competes,
            *["The ratios of a spline or an interaction cannot be read one at a time."] * is_curved,
            *["n/a marks what these rows cannot estimate, as for a level without events."] * has_blanks,
        ]
    )


def not_proportional(tests: pd.DataFrame) -> str:
    """What fails the test. Unless all terms together do, one must fail after Bonferroni's correction."""
    terms, fails = tests["p_value"].iloc[:-1].dropna(), bool(tests["p_value"].iloc[-1] < _SIGNIFICANT)
    failing = terms.index[terms * (1 if fails else len(terms)) < _SIGNIFICANT]
    return listed(failing) if len(failing) else "the terms together" * fails


def judge_proportionality(tests: pd.DataFrame) -> str:
    if tests["p_value"].isna().all():
        return "Proportional hazards cannot be tested in these rows."
    if not (failing := not_proportional(tests)):
        return "There is no clear sign that the hazard ratios change with time."
    return (
        f"Hazards are not proportional for {failing}: the effect changes with time, so its ratio is an "
        "average over follow-up. Check the calibration at each horizon."
    )


def ratios_text(
    design: Design, coefficients: pd.DataFrame, inference: Sequence[HazardInference], imputations: int
) -> str:
    parts = []
    for (cause, own), found in zip(coefficients.items(), inference, strict=True):
        tests = proportionality_table(design, found)
        parts.append(f"{ratios_title(str(cause))}\n{_aligned(ratio_cells(ratio_table(own, found)))}")
        parts.append(f"{_aligned(proportionality_cells(tests))}\n{judge_proportionality(tests)}")
    return "\n\n".join([*parts, describe_ratios(design, inference, imputations)])


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
