import pytest
from hypothesis import given
from hypothesis import strategies as st

from harnesses.catalog import shipped
from harnesses.conversation import Prompt
from hub.context import presets
from hub.context.documents import read_document
from hub.context.drafts import exactly, sections_in, with_images, without_images, written
from hub.context.images import kind_of, readings_as_paths
from hub.context.mentions import FileIndex, being_typed
from hub.context.notes import Notes
from hub.context.skills import read_skill, skill_files
from hub.outbox.preamble import preamble_for

TEXTS = st.lists(st.sampled_from(["## Context", "## ſkills", "## examples", "```", "\n", "\n\n", " ", "a"])).map(
    "".join
)


@given(TEXTS)
def test_a_text_that_is_taken_apart_for_editing_comes_back_exactly(text):
    assert written(exactly(text)) == text


def test_only_a_sections_heading_outside_code_begins_one():
    text = "do\n## Other\n````\n```\n## Context\n````\n## EXAMPLES:\n\n  one\n## Examples\ntwo\n## Skills"
    instruction = "do\n## Other\n````\n```\n## Context\n````"
    assert sections_in(text) == {"instruction": instruction, "examples": "  one\n\ntwo", "skills": ""}


@pytest.mark.parametrize("text", ["", "one\n\ntwo"])
def test_images_are_found_again_at_a_texts_end(text):
    assert without_images(with_images(text, ["/a `b`.png", "/c.gif"])) == (text, ("/a `b`.png", "/c.gif"))
    assert without_images(said := with_images(text, ["/c.gif"]) + "\nand more") == (said, ())


@pytest.mark.parametrize(
    ("paste", "paths"),
    [
        ("/a b.png\r/it's.png\r", ["/a b.png", "/it's.png"]),
        ("'/a b.png' \"/c.png\" /d\\ e.png ", ["/a b.png", "/c.png", "/d e.png"]),
        ("file://host/a%20b%25.png\r\nfile:///%C3%A9.png", ["/a b%.png", "/é.png"]),
        ("~/a%20b.png", ["~/a%20b.png"]),
    ],
)
def test_a_paste_is_read_as_paths(paste, paths):
    assert paths in readings_as_paths(paste)


@pytest.mark.parametrize("paste", ["", " ", "see /a.png", "a.png", "/a.png\nand this", "/a\0"])
def test_other_pastes_are_text(paste):
    assert readings_as_paths(paste) == []


def test_an_images_kind_is_told_from_its_content():
    heads = b"\xff\xd8\xff\xe0", b"GIF89a", b"RIFF\n\0\0\0WEBPVP8", b"RIFF\0\0\0\0WAVE", b"<svg", b""
    assert [*map(kind_of, heads)] == ["jpg", "gif", "webp", None, None, None]


def test_files_are_ranked_by_name_then_path_then_letters():
    index = FileIndex(
        ["m/a/i/n.c", "İİİİİİİİ", "main/x.c", "domain.c", "deep/er/Main.c", "other.c", "a[^\\].c", "main\n.c"]
    )
    assert index.matches("main", 9) == ["deep/er/Main.c", "domain.c", "main/x.c", "m/a/i/n.c"]
    assert index.matches("[\\]", 9) == ["a[^\\].c"]
    assert index.matches("", 1) == ["other.c"]


def test_a_mention_begins_a_word():
    assert [*map(being_typed, ["@", "a (@b/c", "me@host", "@a b"])] == ["", "b/c", None, None]


def test_a_hand_off_leaves_the_preamble_out():
    notes = Notes()
    notes.take([Prompt(preamble_for("</roost>") + "\n\nthe goal")])
    assert [each.text for each in notes.prompts] == ["the goal"]


def test_a_saved_preset_comes_back_even_if_it_begins_like_front_matter(tmp_path):
    presets.save(tmp_path / "a.md", sections := {"instruction": "---\nrule: no\n---", "context": ""})
    assert presets.sections_of(read_document("a", tmp_path / "a.md")) == sections


def test_a_skill_is_listed_once_and_only_from_inside_the_repository(tmp_path):
    home, project = tmp_path / "home", tmp_path / "home/code/shop"
    for top in (home, project, project.parent):
        (top / ".agents/skills" / top.name).mkdir(parents=True)
        (top / ".agents/skills" / top.name / "SKILL.md").write_text("---\ndescription: Use when: never\n---\n")
    for folder in (".git", "src", ".codex"):
        (project / folder).mkdir()
    (project / ".codex/skills").symlink_to("../.agents/skills")
    found = skill_files(shipped().harnesses.values(), {"HOME": str(home)}, str(project / "src"))
    assert [(read_skill(file, of_project=own).name, own) for file, own in found.items()] == [
        ("shop", True),
        ("home", False),
    ]
