"""Which method to take, and the command for it. The terminal and the page open with it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import pandas as pd

from suture.base.words import percent
from suture.reporting.metric_words import metric_name, metric_text
from suture.tasks.compare.imputers import ImputerComparison
from suture.tasks.compare.pipelines import STAGES, PipelineComparison
from suture.tasks.compare.words import Comparison, entrant, ranked, varying_stages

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
    name, level = entrant(choice, varying_stages(comparison)), int(rows["within_noise"].sum())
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
    return [*_doubt(comparison), finding, f"Next: {_commands[-1]('fit', methods)}", _expectation(comparison)]


def _doubt(comparison: PipelineComparison) -> Iterator[str]:
    kind = comparison.splits.outcome.kind
    if not kind.beats_chance(comparison.nested):
        plain = "chance" if kind.has_classes else "the mean"
        yield f"No pipeline is shown to do better than {plain}, so none should be used on patients yet."


def _expectation(comparison: PipelineComparison) -> str:
    metrics = comparison.splits.outcome.kind.metrics()
    error, ranking = (
        f"{metric_name(metrics[str(name)])} {metric_text(metrics[str(name)], found)}"
        for name, found in comparison.nested.head(2).iterrows()
    )
    flattered = " Report these: the top rows' own figures flatter them, since they were picked for them."
    return f"Such a choice should give {ranking} and {error} on new patients." + flattered * (
        len(ranked(comparison)) > 1
    )
