from xml.etree import ElementTree

import pytest

from tests.support.runner import run_suite, write_predictions, write_suite

NASTY = "a\x00b\x1b[2J\ufffe\ud800 ]]> <script>x</script> | @ann [x](http://x.test) 好\nline"


@pytest.fixture
def failed_run(tmp_path):
    labels = {NASTY: "positive", "fixed one": "positive", "known one": "positive", "fine": "negative"}
    cases = [{"id": f"c{at}", "test": NASTY, "inputs": [t], "expect": [k]} for at, (t, k) in enumerate(labels.items())]
    cases[3]["test"] = "calm"
    suite = write_suite(tmp_path, cases, [{"name": NASTY}, {"name": "calm"}], gate={"rule": "any-new"}, name=NASTY)
    before = write_predictions(tmp_path / "before", labels, wrong=["fixed one", "known one"])
    run_suite(suite, "--predictions", before, "--update-baseline")
    after = write_predictions(tmp_path / "after", labels, wrong=[NASTY, "known one"])
    return lambda *flags: run_suite(suite, "--predictions", after, *flags)


def test_terminal_names_the_changes_with_no_control_characters(failed_run):
    out = failed_run().out
    assert r"[c0] a\x00b\x1b[2J" in out
    assert "fixed one" in out
    assert "known one" not in out
    assert all(character.isprintable() for character in out.replace("\n", ""))
    assert out.endswith("FAILED in 1 of 2 tests. 2 of 4 cases failed; 1 newly failing, 1 newly fixed.\n")


def test_json_keeps_texts_exactly(failed_run):
    report = failed_run("--json").json
    assert [(test["name"], test["cases"], test["failures"]) for test in report["tests"]] == [
        (NASTY, 3, 2),
        ("calm", 1, 0),
    ]
    assert report["details"]["c0"]["inputs"] == [NASTY]


def test_junit_parses_and_fails_the_same_tests(failed_run, tmp_path):
    failed_run("--junit", tmp_path / "out/junit.xml")
    root = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("2", "1")
    [failure] = root.iter("failure")
    assert "<script>x</script>" in failure.text


def test_markdown_and_html_show_texts_as_text(failed_run, tmp_path):
    failed_run("--markdown", tmp_path / "r.md", "--html", tmp_path / "r.html")
    markdown, page = ((tmp_path / name).read_text("utf-8") for name in ("r.md", "r.html"))
    assert r"\<script\>x\</script\> \| @" in markdown
    assert not any(live in markdown for live in ("@ann", "http://", "[x]("))
    assert "&lt;script&gt;" in page
    assert "Known failures (1)" in page
    assert not any(outside in page for outside in ("<script", "<link", "src="))
