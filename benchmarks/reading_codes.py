"""What the reader makes of the known missing codes and identifiers in the tables of ../shared/data.

Run: python benchmarks/reading_codes.py
"Handled" is acted on without a flag, and "named" is pointed out with the flag that settles it. Findings that
tables.json does not list are shown by name, since that file may itself be incomplete.
"""

from collections import defaultdict

from common import DATA, known_tables

from suture.tables.reading.interpreting import read_table

UNVARYING = ("empty", "constant")
OUTCOMES = ("handled", "named", "missed", "unlisted, acted on", "unlisted, named")


def judge_codes(table, known):
    for column in table.decisions:
        doubts = (notice for notice in table.notices if notice.column == column.name and notice.doubtful)
        named = {
            notice.text.rpartition("=")[2].rstrip('."') for notice in doubts if "--missing" in notice.topic
        }
        listed = {str(known[column.name])} if column.name in known else set()
        for code in sorted({*column.missing, *named, *listed}):
            found = "handled" if code in column.missing else "named" if code in named else "missed"
            unlisted = "unlisted, acted on" if found == "handled" else "unlisted, named"
            yield found if code in listed else unlisted, f"{column.name}={code}"


def judge_columns(table, known):
    carried = table.decisions.carried
    for name in known["identifiers"]:
        yield "handled" if name in table.decisions.identifiers else "missed", name
    for name, reason in carried.items():
        if name not in (*known["identifiers"], *known["unusable"]) and reason not in UNVARYING:
            yield "unlisted, acted on", f"{name} ({reason})"


def main():
    found = defaultdict(list)
    for name, known in known_tables().items():
        table = read_table(DATA / known["file"])
        for outcome, what in judge_codes(table, known["missing_codes"]):
            found["Missing codes", outcome].append(f"{name}: {what}")
        for outcome, what in judge_columns(table, known):
            found["Identifiers", outcome].append(f"{name}: {what}")
    print(f"| | {' | '.join(outcome.capitalize() for outcome in OUTCOMES)} |\n|---|{'---:|' * len(OUTCOMES)}")
    for kind in ("Missing codes", "Identifiers"):
        print(f"| {kind} | {' | '.join(str(len(found[kind, outcome])) for outcome in OUTCOMES)} |")
    print()
    for (kind, outcome), findings in found.items():
        if findings and outcome != "handled":
            print(f"- {kind}, {outcome}: {'; '.join(findings)}")


if __name__ == "__main__":
    main()
