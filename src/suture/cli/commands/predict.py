"""`suture predict`."""

from typing import Any

from suture.cli.console import out
from suture.cli.options import Jobs, ModelPath, OutputFile, TablePath
from suture.cli.reading import print_notices, reading_options


@reading_options
def predict(model: ModelPath, table: TablePath, output: OutputFile, reading: Any, jobs: Jobs = -1) -> None:
    """Give each new patient's risk.

    Example: suture predict out/model.suture new_patients.csv -o risks.csv
    """
    from suture.workflows.predict import predict

    result = predict(model, table, output, reading=reading, jobs=jobs)
    print_notices(result.notices)
    out.print(f"Wrote {output}: {len(result.risks):,} rows.")
