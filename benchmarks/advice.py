"""The risk range and the next test on real tables: python benchmarks/advice.py [TABLE ...]

Each table is split into five folds, and the default model is fitted on four. Half of each held-out patient's
recorded values are hidden. The full record is the row as the table has it, and its own gaps stay gaps.

"Advised" measures the next test until none is needed. "Fixed order" gives every patient the hidden tests in
one order, built greedily on the training rows, and stops at the first length that agrees with the full record
as often as the advice does. "Fixed order, stopping" also ends each patient's tests at "none needed".
"""

import sys
import warnings

import numpy as np
from common import DATA, known_tables

import suture
from suture.tables.matrix.encoding import encode
from suture.tasks.predict.advice.adviser import Adviser
from suture.tasks.predict.advice.value_of_information import NO_TEST
from suture.validation.cohort import CohortOptions, read_cohort

TABLES = ("pima", "heart_uci", "wdbc", "z_alizadeh_sani", "support2")
FOLDS, MOST_TESTED, MOST_FOR_ORDER = 5, 160, 300


def hide_half(values, rng):
    recorded = ~np.isnan(values)
    ranks = np.where(recorded, rng.random(values.shape), 2).argsort(axis=1).argsort(axis=1)
    halves = np.floor(recorded.sum(axis=1) / 2 + rng.random(len(values)))
    return np.where(ranks < halves[:, None], np.nan, values)


def decisions(adviser, values):
    return adviser.rule.decide(adviser.risks(values))


def measured(values, full, columns):
    return np.where(np.isin(np.arange(values.shape[1]), columns), full, values)


def best_order(adviser, full, rng):
    """At each step, the column that brings the risks closest to the full records' for each test it takes."""
    values, target, order = hide_half(full, rng), adviser.risks(full), []

    def error(rows):
        return ((adviser.risks(rows) - target) ** 2).sum()

    while left := [column for column in range(full.shape[1]) if column not in order]:
        now, tests = error(values), (np.isnan(values) & ~np.isnan(full)).sum(axis=0)
        order.append(max(left, key=lambda c: (now - error(measured(values, full, [c]))) / max(tests[c], 1)))
        values = measured(values, full, order)
    return order


def follow(adviser, values, full, order=None):
    """The rows once no test is needed. An ``order`` replaces the advised test with its own next one."""
    values, rows = values.copy(), np.arange(len(values))
    while len(rows):
        tests = adviser.advise(values[rows], np.isnan(full[rows])).test
        rows, tests = rows[tests != NO_TEST], tests[tests != NO_TEST]
        if order is not None:
            tests = np.array(order)[(np.isnan(values) & ~np.isnan(full))[rows][:, order].argmax(axis=1)]
        values[rows, tests] = full[rows, tests]
    return values


def run_fold(model, training, full, rng):
    """Counts of patients covered, then (patients agreeing, tests taken) for each way of testing."""
    adviser, values = Adviser.of(model), hide_half(full, rng)
    advice, risks = adviser.advise(values, np.isnan(full)), adviser.risks(full)
    at = np.arange(len(full)), advice.decisions
    covered = (advice.low[at] - 1e-9 <= risks[at]) & (risks[at] <= advice.high[at] + 1e-9)

    def score(rows):
        agreeing = decisions(adviser, rows) == adviser.rule.decide(risks)
        return agreeing.sum(), np.isnan(values).sum() - np.isnan(rows).sum()

    order = best_order(adviser, training[:MOST_FOR_ORDER], rng)
    ways = [follow(adviser, values, full), follow(adviser, values, full, order)]
    ways += [measured(values, full, order[:length]) for length in range(len(order) + 1)]
    return covered.sum(), np.array([score(rows) for rows in ways])


def run_table(name):
    about = known_tables()[name]
    dropped = [*about["leaks"], *about["unusable"], *about["identifiers"]]
    cohort = read_cohort(DATA / about["file"], CohortOptions(about["target"], drop=dropped))
    frame, rng = cohort.predictors, np.random.default_rng(0)
    shuffled, covered, scores = rng.permutation(np.flatnonzero(cohort.outcome.known)), 0, []
    for fold in range(FOLDS):
        tested, trained = shuffled[fold::FOLDS][:MOST_TESTED], np.delete(shuffled, np.s_[fold::FOLDS])
        model = (
            suture.Classifier(random_state=0).fit(frame.iloc[trained], cohort.outcome.take(trained)).model_
        )
        values = encode(frame, model.inputs.schema)
        count, score = run_fold(model, values[trained], values[tested], rng)
        covered += count
        scores.append(np.pad(score, ((0, frame.shape[1] + 3 - len(score)), (0, 0)), mode="edge"))
    totals = np.sum(scores, axis=0)
    advised, stopping, *fixed = totals / totals[-1]
    matching = next(way for way in fixed if way[0] >= advised[0])
    return totals[-1, 0], [covered / totals[-1, 0], fixed[0][0], *advised, matching[1], *stopping]


def main():
    warnings.simplefilter("ignore", suture.SutureWarning)
    headers = (
        "Table",
        "Patients",
        "Range holds the risk",
        "Agree untested",
        "Advised: agree",
        "Advised: tests",
        "Fixed order: tests",
        "Fixed order, stopping: agree",
        "Fixed order, stopping: tests",
    )
    print("| " + " | ".join(headers) + " |\n" + "|---" * len(headers) + "|")
    rows = []
    for name in sys.argv[1:] or TABLES:
        patients, shares = run_table(name)
        rows.append(shares)
        print(f"| {name} | {patients} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)
    print("| Mean | | " + " | ".join(f"{share:.1%}" for share in np.mean(rows, axis=0)) + " |")


if __name__ == "__main__":
    main()
