from xml.etree import ElementTree

from publish import CHARTED, EVERYDAY_GROUPS, publish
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
    assert "| int32 4096x4096x4096 | cuBLAS float32 | 2.00 | 5.00 | 2.50 | `limbs` |" in text
    assert "old" in (tmp_path / "README.md").read_text()


def test_the_summary_and_the_chart_show_everyday_shapes_beside_the_squares(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "README.md").write_text("<!-- figures: summary -->\nold\n<!-- end -->\n")

    publish(measured("headline", 2.5) + [row for group in EVERYDAY_GROUPS for row in measured(group, 0.5)], tmp_path)

    readme = (tmp_path / "README.md").read_text()
    assert "| int64 4096x4096x4096 | CuPy | 2.50 |" in readme
    assert "| 30 everyday shapes of 64 bits, ahead on 0; geometric mean | cuBLAS float64 | 0.50 |" in readme
    labels = list(ElementTree.parse(tmp_path / "docs" / "headline.svg").getroot().itertext())
    assert set(CHARTED) <= set(labels)
    assert "A <GPU>" in "".join(labels)
