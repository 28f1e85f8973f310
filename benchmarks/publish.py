"""Writes measured figures into the manual, from the output of `targets.py --json`.

A table stands between `<!-- figures: GROUP -->` and `<!-- end -->`, where GROUP is one of rows.py, or `summary` for the
README's headline. Groups that the files do not measure in full stay as they are.
"""

import argparse
import json
import re
import statistics
from html import escape
from pathlib import Path

from first_calls import COLD, FURTHER, LATER
from report import Record
from rows import GROUPS

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"(<!-- figures: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
EVERYDAY_GROUPS = ["everyday", "everyday-32", "everyday-64"]
CHARTED = [
    "int32 4096x4096x4096",
    "int32 512x512x512",
    "int32 64x64x64 batch 4096",
    "int32 200000x128x128",
    "int32 128x8192x8192",
    "uint32 8192x8192x256 mod 0x7fffffff",
    "int64 4096x4096x4096",
    "int64 512x512x512",
    "int64 512x64x512 batch 96",
    "int64 100352x64x576",
    "int64 16x4096x4096",
    "int64 8192x8192x128",
    "uint64 256x256x256 batch 256 mod 0xffffffff00000001",
]


def by_group(records: list[Record]) -> dict[str, list[Record]]:
    """The groups whose rows all have a measurement; of several for one row, the last counts."""
    measured = {(record["problem"], record["peer"]): record for record in records if "ratio" in record}
    keys = {group: [(str(row.problem), row.peer) for row in rows] for group, rows in GROUPS.items()}
    return {group: [measured[key] for key in rows] for group, rows in keys.items() if set(rows) <= set(measured)}


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:#.3g}".rstrip(".")


def _devices(records: list[Record]) -> str:
    return " and ".join(sorted({record["device"] for record in records}))


def _mean(records: list[Record]) -> str:
    return f"{statistics.geometric_mean(record['ratio'] for record in records):.2f}"


def _strategy(record: Record) -> str:
    return f"`{record['variant'].partition('{')[0]}`"


def _command(groups: list[str], records: list[Record]) -> str:
    return f"{_devices(records)}; `python benchmarks/targets.py --only {' --only '.join(groups)}`."


def _table(headings: list[str], alignments: str, rows: list[list[str]], note: str = "") -> str:
    rule = "|".join("--:" if side == "r" else "---" for side in alignments)
    first, *others = (f"| {' | '.join(cells)} |" for cells in [headings, *rows])
    return "\n".join([first, f"|{rule}|", *others, *(["", note] if note else []), ""])


def table(group: str, records: list[Record]) -> str:
    figures = ("ours_ms", "peer_ms", "ratio")
    rows = [[r["problem"], r["peer"], *(_figure(r[key]) for key in figures), _strategy(r)] for r in records]
    note = _command([group], records)
    if len({record["peer"] for record in records}) == 1 and len(records) > 2:
        note += f" The geometric mean of the ratios is {_mean(records)}."
    return _table(["Problem", "Peer", "Ours, ms", "Peer, ms", "Ratio", "Strategy"], "llrrrl", rows, note)


def everyday_table(groups: dict[str, list[Record]]) -> str:
    floats = {r["problem"]: _figure(r["ratio"]) for r in groups["everyday-32"] + groups["everyday-64"]}
    rows = [
        [r["problem"], _figure(r["ours_ms"]), f"{r['ratio']:.2f}", floats.get(r["problem"], ""), _strategy(r)]
        for r in groups["everyday"]
    ]
    note = (
        f"{_command(EVERYDAY_GROUPS, groups['everyday'])} In the geometric mean the share of the limit is "
        f"{_mean(groups['everyday'])}; the ratio to cuBLAS is {_mean(groups['everyday-32'])} for 32 bits and "
        f"{_mean(groups['everyday-64'])} for 64."
    )
    return _table(["Problem", "Ours, ms", "Share of the limit", "Ratio to cuBLAS", "Strategy"], "lrrrl", rows, note)


def odd_note(records: list[Record]) -> str:
    worst = min(records, key=lambda record: record["ratio"])
    return (
        f"Over {len(records)} such problems the share of the limit is {_mean(records)} in the geometric mean, and at "
        f"worst {worst['ratio']:.2f}, for {worst['problem']}. {_command(['odd'], records)}\n"
    )


def first_calls_table(records: list[Record]) -> str:
    """Only the last step has a peer; the others have a limit in its place."""
    steps = {COLD: "First, with an empty database", FURTHER: "First of a further shape", LATER: "First, once stored"}
    rows = [
        [r["problem"], steps[r["peer"]], _figure(r["ours_ms"]), _figure(r["peer_ms"]) if r["peer"] == LATER else ""]
        for r in records
    ]
    return _table(["Problem", "Call", "Ours, ms", "cuBLAS, ms"], "llrr", rows, _command(["tuner"], records))


def summary(groups: dict[str, list[Record]]) -> str:
    rows = [[r["problem"], r["peer"], f"{r['ratio']:.2f}"] for r in groups["headline"]]
    for records in (groups["everyday-32"], groups["everyday-64"]):
        ahead = sum(record["ratio"] > 1 for record in records)
        name = f"{len(records)} everyday shapes of {records[0]['peer'][-2:]} bits, ahead on {ahead}; geometric mean"
        rows.append([name, records[0]["peer"], _mean(records)])
    return _table([f"On an {_devices(groups['headline'])}", "Against", "Its time over ours"], "llr", rows)


def chart(records: list[Record]) -> str:
    """Bars of our speed over that of cuBLAS's floats, with a line where they are level."""
    shown = [record for record in records if record["problem"] in CHARTED and record["peer"].startswith("cuBLAS")]
    shown.sort(key=lambda record: CHARTED.index(record["problem"]))
    left, scale, height = 420, 280 / max(record["ratio"] for record in shown), 24 * len(shown) + 44
    title = f"Speed over that of cuBLAS's floats of the same width, {_devices(shown)}"
    shapes = [f'<text x="10" y="22" font-weight="bold">{escape(title)}</text>']
    for index, record in enumerate(shown):
        y, width = 36 + 24 * index, scale * record["ratio"]
        shapes.append(
            f'<text x="{left - 10}" y="{y + 14}" text-anchor="end">{escape(record["problem"])}</text>'
            f'<rect x="{left}" y="{y}" width="{width:.1f}" height="18" '
            f'fill="{"#1a7f4b" if record["ratio"] >= 1 else "#9aa3ab"}"/>'
            f'<text x="{left + max(width, scale) + 6:.1f}" y="{y + 14}">{record["ratio"]:.2f}</text>'
        )
    shapes.append(f'<path d="M{left + scale:.1f} 32V{height - 8}" stroke="black" stroke-dasharray="3"/>')
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="750" height="{height}" font-family="sans-serif" '
        'font-size="13">'
    )
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>", ""])


def publish(records: list[Record], root: Path) -> list[str]:
    """Returns the blocks that it has figures for."""
    groups = by_group(records)
    special = {"odd": odd_note, "tuner": first_calls_table}
    blocks = {
        group: special[group](rows) if group in special else table(group, rows)
        for group, rows in groups.items()
        if group not in EVERYDAY_GROUPS
    }
    if set(EVERYDAY_GROUPS) <= set(groups):
        blocks["everyday"] = everyday_table(groups)
    if {"headline", "everyday"} <= set(blocks):
        blocks["summary"] = summary(groups)
        charted = groups["headline"] + groups["everyday-32"] + groups["everyday-64"]
        (root / "docs" / "headline.svg").write_text(chart(charted), encoding="utf-8")
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        text = BLOCK.sub(
            lambda found: found[1] + blocks[found[2]] + found[3] if found[2] in blocks else found[0],
            page.read_text(encoding="utf-8"),
        )
        page.write_text(text, encoding="utf-8")
    return list(blocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="JSON Lines")
    files = parser.parse_args().files
    try:
        records = [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines() if line]
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print("wrote:", ", ".join(publish(records, ROOT)) or "nothing, since no group was measured in full")


if __name__ == "__main__":
    main()
