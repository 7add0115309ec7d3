"""`suture fit`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from suture.cli.cohort import CohortFlags, cohort_options
from suture.cli.console import out
from suture.cli.documents import print_blocks, print_verdict
from suture.cli.options import (
    Flags,
    Folds,
    Jobs,
    OutputFolder,
    Repeats,
    Scheduler,
    Seed,
    Several,
    Subgroups,
    TablePath,
    Threshold,
    flag,
    option_group,
    validation_flag,
)
from suture.cli.reading import print_notices, reading_options
from suture.cli.stages import stage_options

if TYPE_CHECKING:
    from suture.validation.fit_result import FitResult


@dataclass
class _Design(Flags):
    formula: Annotated[
        str | None, flag("F", "A prespecified model: 'died ~ cr(age) + sex', or 'Surv(years, died) ~ age'.")
    ] = None
    shrink: Annotated[bool, flag(None, "Shrink the formula's coefficients against overfitting.")] = True
    threshold: Threshold = None
    folds: Folds = 5
    repeats: Repeats = None
    holdout: Annotated[str | None, validation_flag("COL=VALUE", "Test on these rows, in place of folds.")] = (
        None
    )
    against: Annotated[
        Several, validation_flag("COLS", "An existing score, or a smaller model's columns.")
    ] = None
    subgroup: Subgroups = None
    site: Annotated[
        str | None, validation_flag("COL", "Also test on each site, after fitting on the others.")
    ] = None


@reading_options
@stage_options
@cohort_options
@option_group("design", _Design)
def fit(
    table: TablePath,
    output: OutputFolder,
    design: _Design,
    cohort: CohortFlags,
    classifier: Any,
    reading: Any,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Build a predictor, and say how it will do on new patients.

    Writes model.suture, report.html, results.json and predictions.csv (the held-out ones), and the report's
    figures and tables as SVG and CSV.

    Example: suture fit clinic.csv --target died -o out

    Example: suture fit visits.xlsx --target stage --event III,IV --group patient -o out

    Example: suture fit survey.csv --target nyha --ordered --weights sample_weight -o out

    Example: suture fit cohort.sav --target died --time years --horizon 3 -o out

    Example: suture fit cohort.xlsx --target died --time last_seen --since surgery -o out
    """
    from suture.base.parallel import using_cluster
    from suture.tasks.fit.run import fit

    flags = design.given() | cohort.given()
    with using_cluster(scheduler):
        result = fit(table, output=output, model=classifier, reading=reading, seed=seed, jobs=jobs, **flags)
    _print_summary(result)
    out.print(f"Wrote the model, report.html and report.docx to {output}.", soft_wrap=True)


def _print_summary(result: "FitResult") -> None:
    from suture.reporting.sections import over_time, performance
    from suture.reporting.sections.notices import first_notices
    from suture.tasks.fit import words
    from suture.tasks.fit.equation_section import equation_text
    from suture.tasks.fit.points_section import card_blocks
    from suture.tasks.fit.verdict import verdict
    from suture.validation.diagnostics.over_time import horizon_table

    print_verdict(verdict(result), over_time.unfollowed_lines(result.evaluation.scored))
    out.print("\n".join(words.describe_run(result)), end="\n\n")
    if equation := equation_text(result):
        out.print(equation, end="\n\n", soft_wrap=True)
    if card := [*card_blocks(result, is_narrow=True)]:
        print_blocks(*card)
        out.print()
    print_blocks(words.metrics_table(result, is_narrow=True))
    out.print(performance.describe_calls(result.evaluation.scored, result.is_threshold_chosen), end="\n\n")
    if by_horizon := over_time.brief_blocks(horizon_table(result.evaluation)):
        print_blocks(*by_horizon)
        out.print()
    print_notices(first_notices(result.notices))
