import pytest

from hub.context.documents import read_document


def read(tmp_path, data):
    (file := tmp_path / "one.md").write_bytes(data)
    return read_document("one", file)


@pytest.mark.parametrize("spelled", [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")])
def test_fields_stay_as_they_were_written(tmp_path, spelled):
    found = read(tmp_path, spelled(b"---\nmodel: 3.10\ntools: [a]\nabout: >\n  two\n  lines\n---\n\nOne\n---\nTwo\n"))
    assert found.fields == {"model": "3.10", "tools": None, "about": "two lines"}
    assert (found.lines["about"], found.body, found.problem) == (4, "One\n---\nTwo", "")


@pytest.mark.parametrize("data", [b"Text\n", b"---\n---\nText", b"\n---\n# Nothing\n---\nText"])
def test_front_matter_may_be_empty_or_missing(tmp_path, data):
    found = read(tmp_path, data)
    assert (found.fields, found.body, found.problem) == ({}, "Text", "")


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"---\na: b\nText", "line 1: its front matter has no closing"),
        (b"---\na: b\nc: d: e\n---\n", "line 3: mapping values"),
        (b"---\na: b\na: c\n---\n", "line 3: each key"),
        (b"---\n- a\n---\n", "line 2: write"),
        ("Text".encode("utf-16"), "it is not text"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, data, problem):
    assert read(tmp_path, data).problem.startswith(problem)
