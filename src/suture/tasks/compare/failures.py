"""A method that fails or runs out of time gets a reason in place of a result, and the others go on."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from typing import Any

import numpy as np

from suture.base.errors import SutureError
from suture.base.parallel import using_jobs
from suture.sampling.fold_runner import Checkpoints, Name, Result, run_folds

Arrays = dict[str, Any]  # One method's result on one fold, in a form that a checkpoint can hold.


class Failure(Exception):
    """Why a method has no result."""


def run_or_explain(
    jobs: Iterable[tuple[int, Sequence[Name]]],
    on_fold: Callable[[int], Callable[[Name], Arrays]],
    label: str,
    checkpoints: Checkpoints | None,
) -> tuple[dict[Name, list[Arrays]], dict[Name, str]]:
    """As `run_folds`: the results of the methods that finished every fold, and each other's first failure."""

    def catching(fold: int) -> Callable[[Name], Arrays | str]:
        run = on_fold(fold)

        def result_or_reason(name: Name) -> Arrays | str:
            try:
                return run(name)
            except Failure as failure:
                return str(failure)

        return result_or_reason

    results: dict[Name, list[Any]] = run_folds(jobs, catching, label, remote=True, checkpoints=checkpoints)
    reasons = {name: one for name in results for one in reversed(results[name]) if isinstance(one, str)}
    return {name: folds for name, folds in results.items() if name not in reasons}, reasons


def attempt(work: Callable[[], Result], seconds: float) -> Result:
    """The result of ``work``, or a `Failure`.

    Python cannot stop a thread, so work that runs out of time goes on in the background until it ends.
    """
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            with using_jobs(1):
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([outcome], min(seconds, threading.TIMEOUT_MAX)).done:
        raise Failure(f"ran out of time ({seconds:g} s for one fit)")
    try:
        return outcome.result()
    except Exception as error:
        kind = "" if isinstance(error, SutureError) else f"{type(error).__name__}: "
        raise Failure(f"failed: {kind}{str(error).partition(chr(10))[0]}".rstrip(": ")) from error


def finite(result: np.ndarray, what: str) -> np.ndarray:
    if not np.isfinite(result).all():
        raise SutureError(f"some of its {what} are not numbers")
    return result
