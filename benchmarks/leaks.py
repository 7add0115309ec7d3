"""The leak guards on the public tables, with no flag but the target: python benchmarks/leaks.py

Each known leak counts as handled (left out), named (a suspect) or missed. An honest column that is left out
or suspected is a false alarm. A second table counts the honest columns that small samples lose by chance.
"""

from collections import Counter

import numpy as np
from common import DATA, known_tables, timed

from suture import ReadOptions
from suture.validation.cohort import CohortOptions, examine_cohort
from suture.validation.leaks import find_leaks

SAMPLE_SIZES, SAMPLES = (20, 40, 80, 160), 10


def judge(cohort, facts):
    """The columns under each heading."""
    known, leaks = facts["leaks"], cohort.leaks
    dishonest = {*known, *facts["identifiers"], *facts["unusable"]}
    handled = [name for name in known if name not in cohort.decisions.predictors]
    return {
        "Handled": handled,
        "Named": [name for name in known if name in leaks.suspects],
        "Missed": [name for name in known if name not in handled and name not in leaks.suspects],
        "Honest, left out": [name for name in leaks.left_out if name not in dishonest],
        "Honest, suspected": [name for name in leaks.suspects if name not in dishonest],
    }


def small_samples(cohort, facts, size, rng):
    """What the guards do to random samples of a table's honest columns."""
    honest = cohort.predictors.drop(columns=facts["leaks"], errors="ignore")
    counts = Counter()
    for _ in range(SAMPLES if size < len(honest) else 0):
        rows = rng.choice(len(honest), size, replace=False)
        target = cohort.table.frame[facts["target"]].iloc[rows]
        if target.nunique() > 1:
            leaks = find_leaks(honest.iloc[rows], target)
            counts.update(samples=1, left_out=len(leaks.left_out), stopped=leaks.gaps_separate)
    return counts


def main():
    totals, small, rng = Counter(), {size: Counter() for size in SAMPLE_SIZES}, np.random.default_rng(0)
    headings = ["Handled", "Named", "Missed", "Honest, left out", "Honest, suspected"]
    print(
        f"| Table | {' | '.join(headings)} | AUC of the gaps alone | Stops | Guards, CPU s |\n{'|---' * 9}|"
    )
    for name, facts in known_tables().items():
        options = CohortOptions(facts["target"], accept_gaps=True)
        cohort = examine_cohort(DATA / facts["file"], options, ReadOptions())
        frame, leaks = cohort.table.frame, cohort.leaks
        judged = frame[[*cohort.decisions.predictors, *leaks.left_out]]
        seconds = timed(find_leaks, judged, frame[facts["target"]])[1].cpu
        counts = {heading: len(names) for heading, names in judge(cohort, facts).items()}
        totals.update(counts)
        gaps = f"{leaks.gaps_alone.auc.value:.2f}" if leaks.gaps_alone else "no gaps"
        cells = [
            name,
            *map(str, counts.values()),
            gaps,
            "yes" if leaks.gaps_separate else "no",
            f"{seconds:.2f}",
        ]
        print(f"| {' | '.join(cells)} |")
        for size in SAMPLE_SIZES:
            small[size].update(small_samples(cohort, facts, size, rng))
    print(f"| All | {' | '.join(str(totals[heading]) for heading in headings)} | | | |")
    print("\n| Rows | Samples | Honest columns left out | Runs stopped |\n|---|---|---|---|")
    for size, counts in small.items():
        print(f"| {size} | {counts['samples']} | {counts['left_out']} | {counts['stopped']} |")


if __name__ == "__main__":
    main()
