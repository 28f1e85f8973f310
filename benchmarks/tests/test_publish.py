from xml.etree import ElementTree

from publish import publish
from rows import GROUPS


def measured(group, ratio):
    return [
        {
            "problem": str(row.problem),
            "peer": row.peer,
            "ours_ms": 2.0,
            "peer_ms": 2.0 * ratio,
            "ratio": ratio,
            "target": row.target,
            "tuned_target": row.tuned_target,
            "variant": "limbs{tile_m=64}",
            "device": "A <GPU>",
        }
        for row in GROUPS[group]
    ]


def test_whole_groups_replace_their_tables_and_others_stay(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "README.md").write_text("<!-- figures: summary -->\nold\n<!-- end -->\n")
    kept = "<!-- figures: integers -->\nkept\n<!-- end -->\n"
    page = tmp_path / "docs" / "page.md"
    page.write_text(f"before\n<!-- figures: headline -->\nold\n<!-- end -->\n{kept}")

    assert publish(measured("headline", 2.5) + measured("integers", 9)[1:], tmp_path) == ["headline"]

    text = page.read_text()
    assert text.startswith("before\n")
    assert text.endswith(kept)
    assert "| int32 4096x4096x4096 | cuBLAS float32 | 2.00 | 5.00 | 2.50 | 3, **short** | `limbs` |" in text
    assert "| int64 4096x4096x4096 | cuBLAS float64 | 2.00 | 5.00 | 2.50 | 1.15 | `limbs` |" in text
    assert "| int64 4096x4096x4096 | 2.00 ms | CuPy | 2.50 |" in (tmp_path / "README.md").read_text()
    assert "A <GPU>" in "".join(ElementTree.parse(tmp_path / "docs" / "headline.svg").getroot().itertext())
