"""Times seeded random integer problems against CuPy, and lists the worst. The target: never slower."""

import argparse
import math
import os
import random
import sys

import report
from problems import Problem
from rows import Row
from timing import compare
from worker import Worker

TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
TINY = (("int32", 1), ("int64", 1), ("int8", 2), ("uint64", 3), ("int16", 8), ("int32", 16))
MOST_BATCHES = 4096
WORST_SHOWN = 10


def random_problem(chance: random.Random, largest: int, on_cpu: bool) -> Problem:
    """Extents are log-uniform up to `largest`; a batch is no more work than one product of that size."""

    def extent(most: int) -> int:
        return int(math.exp(chance.uniform(0, math.log(most + 1))))

    types = ",".join(chance.choices(TYPES, k=3 if chance.random() < 0.25 else 1))
    m, n, k = extent(largest), extent(largest), extent(largest)
    batch = extent(min(MOST_BATCHES, largest**2 // max(m * k, k * n, m * n))) if chance.random() < 0.3 else 1
    return Problem(types, m, n, k, batch, col_major=chance.choice(("", "", "a", "b", "ab")), on_cpu=on_cpu)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=report.positive, nargs="?", default=100, help="how many (default %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--largest", type=report.positive, default=4096, help="of m, n and k (default %(default)s)")
    parser.add_argument("--lookup", action="store_true", help="never tune: take a stored variant or the best guess")
    parser.add_argument("--cpu", action="store_true", help="on the CPU, against NumPy")
    report.add_common_arguments(parser, rounds=3)
    arguments = parser.parse_args()
    if arguments.lookup:
        os.environ["TUNED_MODE"] = "lookup"

    chance = random.Random(arguments.seed)
    problems = [Problem(types, size, size, size, on_cpu=arguments.cpu) for types, size in TINY]
    problems += [random_problem(chance, arguments.largest, arguments.cpu) for _ in range(arguments.count)]
    rows = [Row(problem, "NumPy" if arguments.cpu else "CuPy", 1) for problem in problems]
    with Worker(arguments.timeout) as worker:
        records = report.run(
            rows, lambda row: worker.call(compare, row.problem, row.peer, arguments.rounds), arguments.json
        )
    if not arguments.json:
        print("\nThe worst:")
        for record in sorted(records, key=lambda record: record.get("ratio", 0))[:WORST_SHOWN]:
            print(report.as_line(record))
    return report.exit_status(records)


if __name__ == "__main__":
    sys.exit(main())
