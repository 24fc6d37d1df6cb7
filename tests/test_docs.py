import re
from pathlib import Path

from hub.cli.reference import page

ROOT = Path(__file__).parents[1]


def test_the_reference_page_is_current():
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == page()


def test_every_link_between_pages_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))]
    assert links
    assert not [link for page, link in links if not (page.parent / link).exists()]
