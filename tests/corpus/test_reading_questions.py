"""A reading that looks wrong is a question, whose every answer works and ends it."""

import io
import json
import re
import shlex
from dataclasses import replace
from html import unescape

import pytest
from django.core.management import call_command

from seal_platform.corpus.actions.imports import import_path
from seal_platform.corpus.actions.uploads import receive
from seal_platform.corpus.readers import Options, read_answers, read_file
from seal_platform.errors import BadInput
from tests.corpus.test_reading_layouts import BY_LABEL, ENDS, TEXTS, json_lines, lines
from tests.support.files import read, rows_of, sent, stored_rows, write, zipped
from tests.support.site import api_for, client_for, run_jobs

SHARES = "comment;rude\n" + lines("{t};0.{i}9").replace("0.19", "0.8")
DOUBTFUL = {
    "digits.csv": ("text,body,label\n" + lines("{n}77,{t},{l}"), "mostly digits", "--text-column"),
    "xml.txt": (lines("<ride id='{n}'>{t}</ride>"), "markup", "--read-as"),
    "yaml.txt": ("nlu:\n- intent: a\n  examples:\n" + lines("  - {t}"), "markup", "--read-as"),
    "first-word.txt": (lines("{l} {t}"), "starts with one of “good”, “bad”", "--label-at start"),
    "last-word.txt": (lines("{t} #{l}"), "ends with one of", "--label-at end"),
    "inside.csv": ("id,text\n" + lines("{n},{l}: {t}"), "starts with one of", "--label-at start"),
    "glued.txt": (lines("{t}#{l}"), "ends with one of", "--label-at end"),
    "own-ids.txt": (lines("doc_{n} {t}"), "starts with a code of its own, such as “doc_0”", "--id-at start"),
    "unnamed-words.zip": (zipped({"a.txt": lines("{t}"), "b.txt": lines("{l}")}), "a few words", "--label-file"),
    "share-beside.csv": (
        "text,target,status_2,review\n".replace("status_2,review", "rating") + lines("{t},0.{n}1,{l}"),
        "shares",
        "--cutoff",
    ),
    "share-and-zeros.csv": ("text,rude,threat\n" + lines("{t},0.{n}1,0"), "shares", "--cutoff"),
    "share-score.csv": ("text,rude_score\n" + lines("{t},0.{i}5"), "shares", "--cutoff"),
    "about.json": (json.dumps({"about": "Our rides in March", "rides": BY_LABEL}), "only one row", "--records"),
    "named-files.zip": (
        zipped({f"train_{k}.txt": "\n".join(v) for k, v in BY_LABEL.items()}),
        "may hold",
        "--label-column",
    ),
    "two-classes.json": (json.dumps({"version": 2, **BY_LABEL}), "Which list", "--records"),
    "same-set.csv": ("text,labels\n" + lines("{t},a|b"), "Every row has the same labels", "--label-column"),
    "same-label.csv": ("text,label,verdict\n" + lines("{t},LATE,{l}"), "Every row has the same", "--label-column"),
    "ids.csv": ("text,class\n" + lines("{t},c-{n}"), "as if those were ids", "--label-column"),
    "objects.csv": ("text;label\n" + lines('{t};{{"mood": "{l}"}}'), "objects", "--label-column"),
    "shares.csv": (SHARES, "shares", "--cutoff"),
    "share-label.csv": (SHARES.replace("rude", "label"), "shares", "--cutoff"),
    "counts.csv": ("text;label\n" + lines("{t};[3, {i}, 0]"), "counts of votes", "--cutoff"),
    "votes.jsonl": (json_lines(lambda t, own: {"text": t, "label": [own, own, "bad"]}), "votes", "--labels-by count"),
    "unnamed.zip": (zipped({"a.txt": lines("{t}"), "b.txt": lines("{i}")}), "mostly digits", "--label-file"),
    "missed.csv": ("text,my_class\n" + lines("{t},k{n}"), "may hold one", "--label-column"),
    "two-labels.csv": (
        "text,topic,category\n" + lines("{t},{l},x").replace(",x", ",y", 5),
        "Which column is the label",
        "--label-column",
    ),
    "two-texts.csv": ("said,replied,label\n" + lines("{t},{t} too,{l}"), "Which column is the text", "--text-column"),
    "wide.tsv": (lines("{n}.json\t{l}\t{t}\t{i}\tat stop {n}"), "Which column is the label", "--label-column"),
    "per-hit.csv": ("In.t1,In.t2,In.t3,label\n" + lines("{t},{t} a,{t} b,{l}"), "several texts", "--text-column"),
    "groups.json": (
        json.dumps([{"name": k, "said": v} for k, v in BY_LABEL.items()]),
        "No column holds sent",
        "--records",
    ),
    "two-lists.jsonl": (json_lines(lambda t, label: {"label": label, "a": [t], "b": [t]}), "Which list", "--records"),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_the_question_names_cause_and_flag_and_each_answer_ends_it(tmp_path, name):
    content, cause, flag = DOUBTFUL[name]
    path = write(tmp_path, content, name)
    reading = read_file(path)
    (question,) = (question for question in reading.notes.questions if cause in question.message)
    assert flag in question.message and question.message in reading.warnings and len(question.alternatives) > 1
    for options in question.alternatives.values():
        try:
            answered = read_file(path, Options(**options))
        except BadInput:
            assert options.keys() & {"format", "label_file"}
        else:
            assert question.message not in answered.warnings
    if "--records" not in flag:
        chosen = Options(text_column=reading.layout.text)
        assert read_file(path, replace(chosen, label_columns=tuple(reading.layout.labels))).notes.questions == []


@pytest.mark.parametrize(
    "content",
    [
        lines("{t}"),
        lines("- {t}"),
        lines("{n}. {t}."),
        lines("{t} ."),
        "".join(f"{word} is stop {n} on this line?\n" for n, word in enumerate(["Where", "What", "How"] * 4)),
        "text,label\n" + lines("<p>{t}</p>,{l}"),
        "text,label\n" + lines("{l} ride {n},{l}"),
        "text,label\n" + lines("{t},late"),
        "text,label,source\n" + lines("{t},,{l}"),
        "text,source,confidence\n" + lines("{t},{l},0.{n}"),
        "text,category,stars\n" + lines("{t},{l},{i}"),
        "text,category,sentiment\n" + lines("{t},{l},0.{n}1"),
        "text,channel,wait\n" + lines("{t},{l},0.{n}1"),
        "".join(
            f"Ride {n} {end}\n"
            for n, end in enumerate([*ENDS, "was far too hot", "came at long last", "cost a small fortune"] * 3)
        ),
    ],
    ids=range(14),
)
def test_an_ordinary_file_gets_no_question(tmp_path, content):
    reading = read(tmp_path, content, "data.txt")
    assert (reading.count, reading.notes.questions) == (content.count("\n") - content.startswith("text,"), [])


def test_a_label_behind_an_id_is_asked_about_next(tmp_path):
    (question,) = read(tmp_path, lines("r{n} {l} {t}"), "a.txt", id_at="start").notes.questions
    assert "--label-at start" in question.message


def test_the_choices_of_a_wide_file_start_from_its_left(tmp_path):
    reading = read(tmp_path, lines("{l}\t{t}\t{i}\t{i}\t{i}\t{i}\t{i}"), "a.tsv")
    assert {"label_column": "column 1"} in reading.notes.questions[0].alternatives.values()


@pytest.mark.parametrize(
    ("content", "cause", "flags"),
    [
        ("item,worker,A.101,A.102\n" + lines("{n},w,{i},1"), "named by ids", {"label_columns": ("A.101", "A.102")}),
        (
            "item,calm,rude\n" + lines("{n},{l}").replace("good", "3,0").replace("bad", "1,2"),
            "count votes",
            {"answer_columns": ("calm", "rude")},
        ),
    ],
    ids=["ids", "counts"],
)
def test_a_table_of_answers_is_checked_too(tmp_path, content, cause, flags):
    path = write(tmp_path, content)
    (question,) = read_answers(path).warnings
    assert cause in question and "(--" in question and read_answers(path, Options(**flags)).warnings == []


def test_a_question_is_printed_beside_json_and_asked_again_of_appended_lines(owner, tmp_path):
    first = import_path(owner, write(tmp_path, lines("a{n} {t}"), "a.txt"), Options(id_at="start"), run_hooks=False)
    more, out, err = write(tmp_path, lines("b{n} {t}"), "b.txt"), io.StringIO(), io.StringIO()
    call_command("import", str(more), "--dataset", str(first.dataset_id), "--append", "--json", stdout=out, stderr=err)
    assert "--id-at start" in out.getvalue() and "--id-at start" in err.getvalue()


def test_the_command_prints_flags_that_answer_it(tmp_path):
    path, out, err = write(tmp_path, SHARES), io.StringIO(), io.StringIO()
    call_command("inspect", str(path), stdout=io.StringIO(), stderr=err)
    assert "Question: " in err.getvalue()
    flags = shlex.split(re.search("Cut off at 0.5: (.*)", err.getvalue())[1])
    call_command("inspect", str(path), *flags, "--json", stdout=out)
    answered = json.loads(out.getvalue())
    assert (answered["label_counts"], answered["questions"]) == ({"0": 6, "1": 6}, [])


def test_the_page_and_the_api_offer_the_same_answers(owner, project):
    upload = receive(owner, project, sent(SHARES.replace("My train", "<b>My</b>")))
    browser, api = client_for(owner), api_for(owner)
    page = browser.get(upload.get_absolute_url()).text
    assert "Which reading is right?" in page and "--cutoff" not in page and "<b>My" not in page
    links = [unescape(link) for link in re.findall(r'class="btn"\s+href="([^"]+)"\s+hx-get', page)]
    assert len(links) == 3 and not any("Which reading" in browser.get(link).text for link in links)
    (question,) = api.get(f"/api/v1/uploads/{upload.pk}/").json()["questions"]
    options = question["alternatives"][0]["options"]
    assert api.get(f"/api/v1/uploads/{upload.pk}/", options).json()["questions"] == []
    assert api.post(f"/api/v1/uploads/{upload.pk}/import/", {"cutoff": "nan"}).status_code == 400
    answer = options | {"label_names": ["calm", "rude"], "add_labels": True}
    assert api.post(f"/api/v1/uploads/{upload.pk}/import/", answer, format="json").status_code == 202
    run_jobs()
    assert project.datasets.get().current.label_counts == {"calm": 6, "rude": 6}


def test_appended_rows_get_the_datasets_cutoff(owner, tmp_path):
    first = import_path(owner, write(tmp_path, SHARES), Options(cutoff=0.75), run_hooks=False)
    more = write(tmp_path, "comment;rude\nNew one;0.7\nAnother;0.9\n", "more.csv")
    version = import_path(owner, more, dataset=first.dataset, append=True, run_hooks=False)
    assert stored_rows(version)[-2:] == [("New one", ["0"], {"rude": "0.7"}), ("Another", ["1"], {"rude": "0.9"})]


@pytest.mark.parametrize("separator", ";\t|")
def test_a_corrected_file_keeps_its_separator_and_its_lists(owner, tmp_path, separator):
    content = ("text;labels\n" + lines("{t}, really;[{i}, 0, 1]")).replace(";", separator)
    version = import_path(owner, write(tmp_path, content), run_hooks=False)
    answer = api_for(owner).get(
        f"/api/v1/datasets/{version.dataset_id}/export/", {"content": "corrected", "format": "csv"}
    )
    exported = b"".join(answer.streaming_content)
    header, first, *_ = exported.decode("utf-8-sig").splitlines()
    assert header.startswith(f"text{separator}labels{separator}")
    assert first.startswith(f'"{TEXTS[0]}, really"{separator}"[1, 0, 1]"{separator}')
    assert rows_of(read(tmp_path, exported, "again.csv")) == rows_of(read(tmp_path, content))
