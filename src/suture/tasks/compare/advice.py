"""Which method to take, and the command for it. The terminal and the page open with it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import pandas as pd

from suture.base.words import percent
from suture.reporting.metric_words import metric_name, metric_text
from suture.tasks.compare.imputers import ImputerComparison
from suture.tasks.compare.pipelines import STAGES, PipelineComparison
from suture.tasks.compare.words import Comparison, entrant, ranked, varying_stages
from suture.validation.interval_columns import interval_in

_SIMPLEST_FIRST = {
    "model": ("points", "logistic", "cox", "ridge", "naive-bayes", "j48", "default"),
    "cleaner": ("none",),
    "selector": ("none",),
    "imputer": ("none", "mean", "em", "normal", "default"),
}

Command = Callable[[str, Mapping[str, str]], str]
"""Words "fit" or "impute", on the compared table, with a method for each stage."""


def _in_python(task: str, methods: Mapping[str, str]) -> str:
    if task == "impute":
        return f"suture.Imputer({methods['imputer']!r}).fit_transform(table)"
    keywords = (f"{'estimator' if stage == 'model' else stage}={name!r}" for stage, name in methods.items())
    return (
        f"suture.fit(table, target, model=suture.Classifier({', '.join(keywords)})), with the same settings"
    )


_commands: list[Command] = [_in_python]


@contextmanager
def commanded(command: Command) -> Iterator[None]:
    """Word the advised command so within this block."""
    _commands.append(command)
    try:
        yield
    finally:
        _commands.pop()


def advised(comparison: Comparison) -> pd.Series:
    """The simplest of those that are level with the first. Their order is luck, so it breaks no tie."""
    level = ranked(comparison).query("within_noise")

    def complexity(row: pd.Series) -> list[tuple[int, str]]:
        stages = ((row[stage], order) for stage, order in _SIMPLEST_FIRST.items() if stage in row)
        return [((*order, base := name.partition(":")[0]).index(base), name) for name, order in stages]

    return min((row for _, row in level.iterrows()), key=complexity)


def verdict(comparison: Comparison) -> list[str]:
    rows, choice = ranked(comparison), advised(comparison)
    is_imputer, level = isinstance(comparison, ImputerComparison), int(rows["within_noise"].sum())
    name = choice["imputer"] if is_imputer else _name(choice, varying_stages(comparison))
    if level > 1:
        finding = f"Take {name}: the simplest of the {level} that these data cannot tell from the best."
    else:
        finding = f"Take {name}: " + (
            "it is clearly ahead of the rest." if len(rows) > 1 else "it has no rival."
        )
    methods = {stage: choice[stage] for stage in STAGES if choice.get(stage, "none") != "none"}
    if isinstance(comparison, ImputerComparison):
        error = [f"Its error is {percent(choice['error'])} of mean filling's."] * (name != "mean")
        return [finding, f"Next: {_commands[-1]('impute', methods)}", *error]
    return [
        *_doubt(comparison),
        finding,
        f"Next: {_commands[-1]('fit', methods)}",
        _expectation(comparison, choice),
    ]


def _doubt(comparison: PipelineComparison) -> Iterator[str]:
    kind = comparison.splits.outcome.kind
    if not kind.beats_chance(comparison.nested):
        plain = "chance" if kind.has_classes else "the mean"
        yield f"No pipeline is shown to do better than {plain}, so none should be used on patients yet."


def _name(choice: pd.Series, stages: list[str]) -> str:
    """A stage that is left out is named too, where a rival has it."""
    absent = [stage for stage in stages if choice[stage] == "none"]
    name = entrant(choice, stages if len(absent) < len(stages) else ["model"])
    return name + f" with no {' or '.join(absent)}" * bool(absent)


def _expectation(comparison: PipelineComparison, choice: pd.Series) -> str:
    """The nested estimate is that of taking the top row, so it cannot stand for a simpler one."""
    metrics, nested = comparison.splits.outcome.kind.metrics(), comparison.nested.head(2)[::-1]

    def stated(figures: pd.DataFrame) -> str:
        named = ((metrics[str(name)], found) for name, found in figures.iterrows())
        return " and ".join(f"{metric_name(metric)} {metric_text(metric, found)}" for metric, found in named)

    if choice["rank"] > 1:
        own = pd.DataFrame([interval_in(choice, name) for name in nested.index], nested.index, nested.columns)
        return (
            f"It has {stated(own)} in these folds. Taking the top row instead should give "
            f"{stated(nested.head(1))} on new patients."
        )
    expected = f"Such a choice should give {stated(nested)} on new patients."
    if [*comparison.winners] == [tuple(choice[stage] for stage in STAGES)]:
        return expected
    return f"{expected} Report these: its own figures can flatter it, since it was picked for them."
