"""The fold runner: every model on every fold, in parallel, and resumable from checkpoints."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from suture.base.parallel import parallel_map

Fold = TypeVar("Fold")
Name = TypeVar("Name")
Result = TypeVar("Result")


class Checkpoints:
    """Where a run saves each model's result on each fold. This base class saves nothing."""

    def load(self, fold: Any, name: Any) -> Any:
        """The saved result, or None."""

    def save(self, fold: Any, name: Any, result: Any) -> None:
        """Save a result, unless it is saved already."""


def run_folds(
    jobs: Iterable[tuple[Fold, Sequence[Name]]],
    on_fold: Callable[[Fold], Callable[[Name], Result]],
    label: str | None = None,
    *,
    remote: bool = False,
    checkpoints: Checkpoints | None = None,
) -> dict[Name, list[Result]]:
    """Each model's results, in the order of its jobs.

    A job is a fold and the names of the models to run on it. It calls ``on_fold`` once, for the function that
    runs one model, so that its models can share fitted stages. Jobs start in the order given and, if
    ``remote``, on the cluster that the user named.

    >>> run_folds([(1, "ab"), (2, "a")], lambda fold: lambda name: name * fold)
    {'a': ['a', 'aa'], 'b': ['b']}
    """
    jobs, saved = list(jobs), checkpoints or Checkpoints()
    results = [{name: saved.load(fold, name) for name in names} for fold, names in jobs]
    pending = [
        (at, fold, unfinished)
        for at, (fold, names) in enumerate(jobs)
        if (unfinished := [name for name in names if results[at][name] is None])
    ]

    def run(job: tuple[int, Fold, list[Name]]) -> dict[Name, Result]:
        _, fold, names = job
        run_model, finished = on_fold(fold), {}
        for name in names:
            finished[name] = run_model(name)
            saved.save(fold, name, finished[name])
        return finished

    def collect(job: tuple[int, Fold, list[Name]], finished: dict[Name, Result]) -> None:
        at, fold, _ = job
        results[at] |= finished
        for name, result in finished.items():  # A cluster's workers cannot save them.
            saved.save(fold, name, result)

    parallel_map(run, pending, label, collect, remote=remote)
    by_name: dict[Name, list[Result]] = {}
    for name, result in (pair for job in results for pair in job.items()):
        by_name.setdefault(name, []).append(result)
    return by_name
