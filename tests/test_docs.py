import re

from generated_docs import ROOT, generated


def test_generated_pages_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text("utf-8") != text]
    assert not stale, "run `python tests/generated_docs.py`"


def test_links_lead_to_files():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
