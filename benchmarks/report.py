"""Measures rows one by one, and prints each as soon as it is done."""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from problems import WrongResultError
from rows import Row
from timing import Measurement
from worker import WorkerError

Record = dict[str, Any]
_COLUMNS = "{:<48} {:<20} {:>9} {:>9} {:>7}  {:<11} {}"


def add_common_arguments(parser: argparse.ArgumentParser, rounds: int) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON object for each row, one to a line")
    parser.add_argument("--rounds", type=positive, default=rounds, help="timings of each side (default %(default)s)")
    parser.add_argument("--timeout", type=positive, default=120, help="seconds for one row (default %(default)s)")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _record(row: Row, measure: Callable[[Row], Measurement]) -> Record:
    record: Record = {"problem": str(row.problem), "peer": row.peer}
    try:
        found = measure(row)
    except WrongResultError as error:
        return record | {"error": f"WRONG RESULT: {error}"}
    except WorkerError as error:
        return record | {"error": f"FAILED: {error}"}
    record |= {"ours_ms": found.ours_ms, "peer_ms": found.peer_ms, "ratio": found.ratio}
    record |= {"target": row.target, "met": None if row.target is None else found.ratio >= row.target}
    return record | {"variant": found.choice.variant, "origin": found.choice.origin, "device": found.choice.device}


def _verdict(target: float | None, met: bool | None) -> str:
    return "" if target is None else f"{target:g} {'met' if met else 'SHORT'}"


def as_line(record: Record) -> str:
    if "error" in record:
        return f"{record['problem']:<48} {record['peer']:<20} {record['error']}"
    return _COLUMNS.format(
        record["problem"],
        record["peer"],
        f"{record['ours_ms']:.4f}"[:9],
        f"{record['peer_ms']:.4f}"[:9],
        f"{record['ratio']:.2f}",
        _verdict(record["target"], record["met"]),
        f"{record['variant']} ({record['origin']})",
    )


def run(rows: list[Row], measure: Callable[[Row], Measurement], as_json: bool) -> list[Record]:
    if not as_json:
        print(_COLUMNS.format("problem", "peer", "ours ms", "peer ms", "ratio", "target", "variant"))
    start_s = time.perf_counter()
    records = []
    for row in rows:
        records.append(_record(row, measure))
        print(json.dumps(records[-1]) if as_json else as_line(records[-1]), flush=True)
    short = sum(record.get("met") is False for record in records)
    failed = sum("error" in record for record in records)
    devices = ", ".join(sorted({record["device"] for record in records if "device" in record}))
    seconds = time.perf_counter() - start_s
    print(
        f"{len(rows)} rows in {seconds:.0f} s: {short} short of a target, {failed} failed. {devices}", file=sys.stderr
    )
    ratios = [record["ratio"] for record in records if "ratio" in record]
    if len(ratios) > 1 and len({row.peer for row in rows}) == 1:
        mean = statistics.geometric_mean(ratios)
        print(f"against {rows[0].peer}: least {min(ratios):.3f}, geometric mean {mean:.3f}", file=sys.stderr)
    return records


def exit_status(records: list[Record]) -> int:
    """A missed target is news, not a failure."""
    return int(any("error" in record for record in records))
