"""Measures the speed targets of rows.py. Exits with 1 if a result is wrong or a row cannot be measured."""

import argparse
import sys

import report
from first_calls import STEPS, measure_first_call
from host_time import HOST_PEERS, measure_host_time
from problems import Problem
from rows import GROUPS, Row
from timing import Measurement, compare
from worker import Worker

CPU_CORES = 2  # the CPU targets are set for so many


def select(patterns: list[str] | None) -> list[Row]:
    """The rows that have, for any of the patterns, all its words in their group, problem or peer."""

    def matches(pattern: str, group: str, row: Row) -> bool:
        if pattern in GROUPS:
            return pattern == group
        words = f"{group} {row.problem} {row.peer}".lower().split()
        return all(any(word.startswith(wanted) for word in words) for wanted in pattern.lower().split())

    return [
        row
        for group, rows in GROUPS.items()
        for row in rows
        if any(matches(pattern, group, row) for pattern in patterns or [""])
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        action="append",
        metavar="PATTERN",
        help=f"a group ({', '.join(GROUPS)}), or the starts of words of a row, as in 'int64 4096x cupy'; may repeat",
    )
    parser.add_argument("--list", action="store_true", help="name the rows without measuring them")
    report.add_common_arguments(parser, rounds=9)
    arguments = parser.parse_args()
    for pattern in arguments.only or []:
        if not select([pattern]):
            parser.error(f"no row matches {pattern!r}; see --list")
    rows = select(arguments.only)
    if arguments.list:
        print("\n".join(f"{row.problem}  against  {row.peer}" for row in rows))
        return 0

    with Worker(arguments.timeout) as gpu, Worker(arguments.timeout, CPU_CORES) as cpu:

        def measure(row: Row) -> Measurement:
            if isinstance(row.problem, Problem) and row.peer in STEPS:
                return measure_first_call(row.problem, row.peer, arguments.timeout)
            method = measure_host_time if row.peer in HOST_PEERS else compare
            return (cpu if row.problem.on_cpu else gpu).call(method, row.problem, row.peer, arguments.rounds)

        return report.exit_status(report.run(rows, measure, arguments.json))


if __name__ == "__main__":
    sys.exit(main())
