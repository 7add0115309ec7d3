"""`suture predict`."""

from typing import TYPE_CHECKING, Annotated, Any

from suture.base.errors import counted
from suture.cli.advice import advice_options, print_update
from suture.cli.console import out
from suture.cli.options import Horizons, Jobs, ModelPath, OutputFile, Scheduler, TablePath, flag
from suture.cli.reading import print_notices, reading_options

if TYPE_CHECKING:
    from suture.tasks.predict.run import PredictResult


@reading_options
@advice_options
def predict(
    model: ModelPath,
    table: TablePath,
    output: OutputFile,
    advice: Any,
    reading: Any,
    horizon: Horizons = None,
    explain: Annotated[
        bool, flag(None, "Add the columns that moved each prediction most.", "--explain")
    ] = False,
    risk_only: Annotated[bool, flag(None, "Leave out the advice, for speed.", "--risk-only")] = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Give each new patient's risk or number, how much the gaps matter, and what to measure next.

    Example: suture predict out/model.suture new_patients.csv -o risks.csv

    Example: suture predict out/model.suture ward.xlsx -o risks.xlsx --explain --threshold 0.2 --cost echo=40
    """
    from suture.base.parallel import using_cluster
    from suture.tasks.predict.run import predict

    with using_cluster(scheduler):
        result = predict(
            model,
            table,
            output,
            horizon=horizon,
            explain=explain,
            risk_only=risk_only,
            reading=reading,
            jobs=jobs,
            **advice,
        )
    print_notices(result.notices)
    print_update(result.model)
    if not risk_only:
        _print_summary(result)
    out.print(f"Wrote {output}: {counted(result.rows, 'row')}.", soft_wrap=True)


def _print_summary(result: "PredictResult") -> None:
    from suture.tasks.predict.table import describe_rule

    tests, model = result.tests, result.model.model_
    out.print(describe_rule(model, result.threshold))
    aim = "change the decision" if model.kind.has_classes else "narrow the interval"
    if tests:
        commonest = ", ".join(f"'{name}' ({count:,})" for name, count in tests.most_common(3))
        out.print(f"Tests could {aim} in {counted(tests.total(), 'row')}. Advised most: {commonest}.")
    elif model.kind.has_classes:
        out.print("No further test is likely to change a decision.")
    else:
        out.print("No further test would narrow an interval enough.")
