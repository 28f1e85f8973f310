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

from report import Record
from rows import GROUPS

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"(<!-- figures: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def by_group(records: list[Record]) -> dict[str, list[Record]]:
    """The groups whose rows all have a measurement; of several for one row, the last counts."""
    measured = {(record["problem"], record["peer"]): record for record in records if "ratio" in record}
    keys = {group: [(str(row.problem), row.peer) for row in rows] for group, rows in GROUPS.items()}
    return {group: [measured[key] for key in rows] for group, rows in keys.items() if set(rows) <= set(measured)}


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:#.3g}".rstrip(".")


def _devices(records: list[Record]) -> str:
    return " and ".join(sorted({record["device"] for record in records}))


def table(group: str, records: list[Record]) -> str:
    lines = ["| Problem | Peer | Ours, ms | Peer, ms | Ratio | Target | Strategy |", "|---|---|--:|--:|--:|--:|---|"]
    for record in records:
        target = record["tuned_target"] or record["target"]
        verdict = "" if target is None else f"{target:g}" if record["ratio"] >= target else f"{target:g}, **short**"
        figures = " | ".join(_figure(record[key]) for key in ("ours_ms", "peer_ms", "ratio"))
        strategy = record["variant"].partition("{")[0]
        lines.append(f"| {record['problem']} | {record['peer']} | {figures} | {verdict} | `{strategy}` |")
    note = f"{_devices(records)}; `python benchmarks/targets.py --only {group}`."
    if len({record["peer"] for record in records}) == 1 and len(records) > 2:
        note += f" The geometric mean of the ratios is {statistics.geometric_mean(r['ratio'] for r in records):.2f}."
    return "\n".join([*lines, "", note, ""])


def summary(records: list[Record]) -> str:
    lines = [f"| On an {_devices(records)} | Time | Against | Faster by |", "|---|--:|---|--:|"]
    lines += [f"| {r['problem']} | {_figure(r['ours_ms'])} ms | {r['peer']} | {r['ratio']:.2f} |" for r in records]
    return "\n".join([*lines, ""])


def chart(records: list[Record]) -> str:
    """Bars of time for each problem that has several peers."""
    problems: dict[str, list[Record]] = {}
    for record in records:
        problems.setdefault(record["problem"], []).append(record)
    shown = {problem: rows for problem, rows in problems.items() if len(rows) > 1}
    longest_ms = max(row["peer_ms"] for rows in shown.values() for row in rows)
    shapes, y = [], 8
    for problem, rows in shown.items():
        shapes.append(
            f'<text x="10" y="{y + 16}" font-weight="bold">{escape(problem)}, {escape(_devices(rows))}</text>'
        )
        peers = sorted((row["peer_ms"], row["peer"]) for row in rows)
        for time_ms, name in [(max(row["ours_ms"] for row in rows), "tuned"), *peers]:
            y += 24
            width = 440 * time_ms / longest_ms
            colour = "#1a7f4b" if name == "tuned" else "#9aa3ab"
            shapes.append(
                f'<text x="130" y="{y + 14}" text-anchor="end">{escape(name)}</text>'
                f'<rect x="140" y="{y}" width="{width:.1f}" height="18" fill="{colour}"/>'
                f'<text x="{146 + width:.1f}" y="{y + 14}">{_figure(time_ms)} ms</text>'
            )
        y += 32
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{y}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>", ""])


def publish(records: list[Record], root: Path) -> list[str]:
    """Returns the groups that it wrote."""
    groups = by_group(records)
    blocks = {group: table(group, rows) for group, rows in groups.items()}
    if "headline" in groups:
        blocks["summary"] = summary(groups["headline"])
        (root / "docs" / "headline.svg").write_text(chart(groups["headline"]), encoding="utf-8")
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        text = BLOCK.sub(
            lambda found: found[1] + blocks[found[2]] + found[3] if found[2] in blocks else found[0],
            page.read_text(encoding="utf-8"),
        )
        page.write_text(text, encoding="utf-8")
    return list(groups)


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
