"""Which column is what, and what its cells mean."""

import json
import math

import pytest

from seal_platform.corpus.readers import Options, read_answers
from seal_platform.corpus.readers.labels.cells import in_order
from seal_platform.corpus.readers.labels.id_names import parse_label_names
from seal_platform.corpus.readers.predictions.joining import PredictionFile
from seal_platform.errors import BadInput
from tests.support.files import read, rows_of, warned, write, zipped

ENDS = ("the bill is wrong again.", "it arrived a day early", "nobody reads these notes", "we will come back soon!")
SENTENCES = [f"{start} {end}" for start in ("I think that", "They told us", "It seems") for end in ENDS]


def sample(header, *patterns, separator=","):
    """Twelve rows. {t} and {u} are sentences, {n} is the row's number, and the patterns take turns."""
    rows = [patterns[n % len(patterns)].format(t=text, u=SENTENCES[n - 1], n=n) for n, text in enumerate(SENTENCES)]
    return "\n".join([header, *rows] if header else rows).replace(",", separator) + "\n"


@pytest.mark.parametrize(
    ("content", "text", "pair", "labels"),
    [
        (sample("v1,v2", "ham,{t}", "spam,{t}"), "v2", None, ["v1"]),
        (sample("Category,Message", "ham,{t}", "spam,{t}"), "Message", None, ["Category"]),
        (
            sample("tweet_id,airline_sentiment,airline,text", "{n},good,A,{t}", "{n},bad,B,{t}"),
            "text",
            None,
            ["airline_sentiment"],
        ),
        (sample("PhraseId,Sentence,Phrase,Sentiment", "{n},7,{t},1", "{n},8,{t},3"), "Phrase", None, ["Sentiment"]),
        (sample("Class Index,Title,Description", "1,Bills,{t}", "2,News,{t}"), "Description", None, ["Class Index"]),
        (sample("id,keyword,text,target", "{n},fire,{t},1", "{n},rain,{t},0"), "text", None, ["target"]),
        (sample("text,label,label_text", "{t},0,no", "{t},1,yes"), "text", None, ["label_text"]),
        (sample("text,split,source,verdikt", "{t},train,web,ja", "{t},test,app,nein"), "text", None, ["verdikt"]),
        (sample("user,review,stars", "u{n},{t},1", "u{n},{t},5"), "review", None, ["stars"]),
        (sample("text,category,label", "{t},food,a", "{t},cars,b"), "text", None, ["label"]),
        (sample("text,created,source", "{t},2026-01-02,web"), "text", None, []),
        (sample("idx,premise,hypothesis,label", "{n},{t},{u},0"), "premise", "hypothesis", ["label"]),
        (
            sample("qid1,question2,question1,is_duplicate", "{n},{t},{u},0", "{n},{t},{u},1"),
            "question1",
            "question2",
            ["is_duplicate"],
        ),
        (sample("", "{t},question", "{t},comment", "{t},review"), "column 1", None, ["column 2"]),
        (sample("", "gj04,1,,{t}", "gj04,0,*,{t}", separator="\t"), "column 4", None, ["column 2"]),
        (sample("0,1", "{t},yes", "{t},no"), "0", None, ["1"]),
        (sample("评论,类别", "这家餐厅的菜非常好吃{n},好", "服务太慢了再也不来{n},差"), "评论", None, ["类别"]),
    ],
    ids=range(17),
)
def test_columns_need_no_flags(tmp_path, content, text, pair, labels):
    reading = read(tmp_path, content)
    assert (reading.layout.text, reading.layout.pair, reading.layout.labels, reading.count) == (text, pair, labels, 12)


def test_a_file_sorted_by_label_is_judged_as_a_whole(tmp_path):
    content = "".join(f"this is sentence number {n}\t{'ab'[n >= 3000]}\tx{n}\n" for n in range(4000))
    assert read(tmp_path, content, "data.tsv").label_counts == {"a": 3000, "b": 1000}


def test_two_equal_candidates_are_a_question(tmp_path):
    content = sample("text,tone,team", "{t},calm,red", "{t},rude,blue")
    reading = read(tmp_path, content)
    assert reading.labels == [] and warned(reading, "Which column is the label: “tone”, “team”?")
    assert read(tmp_path, content, label_column="Tone").labels == ["calm", "rude"]
    assert read(tmp_path, content, label_column="3").labels == ["blue", "red"]


@pytest.mark.parametrize(
    "cell",
    [
        "joy|pride",
        "joy#pride",
        "joy; pride",
        "joy, pride",
        "[joy, pride]",
        "['joy', 'pride']",
        "['joy' 'pride']",
        '["joy","pride"]',
        "{joy,pride}",
        '{"choices": ["joy", "pride"]}',
        "('joy', 'pride')",
        "joy|pride|",
        "joy\npride",
    ],
)
def test_lists_in_a_cell(tmp_path, cell):
    reading = read(tmp_path, f'text,label\none,"{cell.replace(chr(34), 2 * chr(34))}"\ntwo,joy\nthree,[]\nfour,\n')
    assert rows_of(reading) == [("one", ["joy", "pride"]), ("two", ["joy"]), ("three", []), ("four", None)]
    assert reading.multi_label


def test_marks_inside_a_name_do_not_split_it(tmp_path):
    reading = read(tmp_path, 'text,label\na,C#\nb,"Food, Drink"\nc,Sci/Tech\nd,#1 pick\n')
    assert reading.labels == ["#1 pick", "C#", "Food, Drink", "Sci/Tech"]
    assert warned(reading, "“Food, Drink” was read as one label")
    assert read(tmp_path, "text,label\na,x|y\n", known_labels=("X|Y",)).labels == ["X|Y"]
    assert read(tmp_path, "text,label\na,x|y\n", label_separator="").labels == ["x|y"]
    assert read(tmp_path, "text,label\na,x/y\n", label_separator="/").labels == ["x", "y"]


@pytest.mark.parametrize(
    "content",
    [
        "text,label1,label2,label3\none,joy,pride,\ntwo,joy,,\n",
        "text,Label 1,Label 2\none,joy,pride\ntwo,joy\n",
        "text,labels\none,[joy, pride]\ntwo,[joy]\n",
        "text,joy,pride\none,1,1\ntwo,1,0\n",
        "text,label_joy,label_pride,unclear\none,1.0,1.0,False\ntwo,1.0,0.0,True\n",
        "text,joy,pride\none,x,X\ntwo,x,\n",
        "text,joy,pride\none,TRUE,TRUE\ntwo,TRUE,FALSE\n",
        '{"text": "one", "cats": {"joy": 1.0, "pride": 1.0}}\n{"text": "two", "cats": {"joy": 1.0, "pride": 0.0}}\n',
    ],
)
def test_labels_across_columns(tmp_path, content):
    assert rows_of(read(tmp_path, content)) == [("one", ["joy", "pride"]), ("two", ["joy"])]


def test_spellings_become_one_label_with_a_warning(tmp_path):
    reading = read(tmp_path, "text,label\na,Joy\nb,joy\nc,joy \nd,joy.\ne,jooy\n")
    assert reading.label_counts == {"joy": 4, "jooy": 1}
    assert warned(reading, "“Joy”", "read as the label “joy”") and warned(reading, "“jooy” is on only 1 row")
    numbers = read(tmp_path, "text;label\na;1\nb;1.0\nc;10\nd;2\ne;NA\n")
    assert numbers.labels == ["1", "2", "10"] and numbers.unlabelled == 1 and warned(numbers, "“1.0”")
    assert read(tmp_path, "text;label\na;1,0\nb;0,0\n").labels == ["0", "1"]
    assert read(tmp_path, "text,label\na,None\nb,NA\nc,nan\n").labels == ["NA", "None"]


def test_ids_take_their_names(tmp_path):
    content = 'text,label\na,"0,2"\nb,1\n'
    named = [("a", ["joy", "fear"]), ("b", ["pride"])]
    assert rows_of(read(tmp_path, content, label_names=("joy", "pride", "fear"))) == named
    assert rows_of(read(tmp_path, zipped({"d.csv": content, "labels.txt": "joy\npride\nfear"}), "d.zip")) == named
    from_project = read(tmp_path, content, known_labels=("joy", "pride", "fear"))
    assert rows_of(from_project) == named and warned(from_project, "0 = joy")
    with pytest.raises(BadInput, match="Label id 2 has no name"):
        read(tmp_path, content, label_names=("joy", "pride"))
    assert rows_of(read(tmp_path, "text,label\na,0\n", known_labels=("positive", "negative"))) == [("a", ["negative"])]
    assert read(tmp_path, "text,label\na,1\nb,3\n", known_labels=("low", "mid", "top")).labels == ["low", "top"]


@pytest.mark.parametrize(
    "names",
    [
        "joy\nfear\n",
        "joy, fear",
        "1\tfear\n0\tjoy",
        "name,id\njoy,0\nfear,1",
        '["joy", "fear"]',
        '{"fear": 1, "joy": 0}',
        '{"id2label": {"0": "joy", "1": "fear"}, "layers": 6}',
    ],
)
def test_files_of_label_names(names):
    assert parse_label_names(names) == ("joy", "fear")


def test_names_numbered_from_one_hold_for_a_subset(tmp_path):
    reading = read(tmp_path, "text,label\na,1\nb,2\n", label_names=parse_label_names("1 low\n2 mid\n3 top"))
    assert (rows_of(reading), reading.labels) == ([("a", ["low"]), ("b", ["mid"])], ["low", "mid", "top"])


def scores_of(reading):
    first = reading.describe(next(reading.records()))["scores"]
    return {name: {label: round(p, 3) for label, p in own.items()} for name, own in first.items()}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("p_bad;p_good", "0,2;0,8"),
        ("Prob Good;Prob Bad", "80%;20%"),
        ("P(bad);P(good)", "20;80"),
        ("bad_score;good_score", "0.2;0.8"),
        ("bad;good", "0.2;0.8"),
        ("p_good", "0.8"),
        ("logit_bad;logit_good", f"0;{math.log(4)}"),
        ("score_bad;score_good", f"-1;{math.log(4) - 1}"),
        ("probabilities", "[0.2 0.8]"),
        ("scores", "{'good': 0.8, 'bad': 0.2}"),
        ("predictions", "[{'label': 'GOOD', 'score': 0.8}, {'label': 'BAD', 'score': 0.2}]"),
        ("predicted_label;confidence", "Good;0.8"),
        ("prediction;p_bad;p_good", "good;0.2;0.8"),
    ],
)
def test_predictions_in_every_form(tmp_path, header, cells):
    reading = read(tmp_path, f"text;label;{header}\none;good;{cells}\ntwo;bad;{cells}\n")
    assert scores_of(reading) == {"From the file": {"bad": 0.2, "good": 0.8}}


@pytest.mark.parametrize(
    "content",
    ["text,label,probability\na,1,0.2\nb,0,0.9\n", "text,label,pred,score\na,1,0,0.2\nb,0,1,0.9\n"],
)
def test_one_probability_for_two_labels(tmp_path, content):
    assert scores_of(read(tmp_path, content)) == {"From the file": {"0": 0.8, "1": 0.2}}


def test_a_score_is_a_prediction_only_when_chosen(tmp_path):
    content = "text,label,score\na,spam,0.2\nb,ham,0.9\n"
    assert read(tmp_path, content).models == {}
    assert scores_of(read(tmp_path, content, prediction_columns=("score",))) == {
        "From the file": {"ham": 0.8, "spam": 0.2}
    }


def test_several_models_and_an_embedding(tmp_path):
    header = "text,label,bert_p_a,bert_p_b,v2.p_a,v2.p_b,pred_rules,p_value,embedding"
    reading = read(tmp_path, f'{header}\none,a,.9,.1,.4,.6,b,0.03,"[0.5, -1]"\ntwo,b,.2,.8,,n/a,b,0.5,"[1.5, 2]"\n')
    assert scores_of(reading) == {"bert": {"a": 0.9, "b": 0.1}, "v2": {"a": 0.4, "b": 0.6}, "rules": {"a": 0, "b": 1}}
    second = list(reading.records())[1]
    assert (second.embedding, second.metadata, list(second.scores)) == ([1.5, 2], {"p_value": "0.5"}, ["bert", "rules"])
    assert warned(reading, "v2 are missing", "line 3")


def test_logits_of_a_multi_label_model_are_independent(tmp_path):
    assert scores_of(read(tmp_path, "text,label,logit_a,logit_b\none,a|b,0,0.0\n")) == {
        "From the file": {"a": 0.5, "b": 0.5}
    }
    assert scores_of(read(tmp_path, "text,label,logit_a,logit_b\none,a|b,9,9\n")) == {"From the file": {"a": 1, "b": 1}}


LONG = "text,Annotator,label\none,ana,joy\ntwo,ana,fear\none,ben,joy\ntwo,ben,joy\none,cho,fear\n"
WIDE = "text,ana,ben,cho\none,joy,joy,fear\ntwo,fear,joy,\n"


@pytest.mark.parametrize("content", [LONG, WIDE])
def test_answers_are_kept_and_a_tie_gives_no_label(tmp_path, content):
    reading = read(tmp_path, content)
    assert rows_of(reading) == [("one", ["joy"]), ("two", None)]
    assert next(reading.records()).answers == [("ana", ["joy"]), ("ben", ["joy"]), ("cho", ["fear"])]


def test_a_gold_column_stands_beside_the_answers(tmp_path):
    wide = read(tmp_path, "text,gold,rater1,rater2\none,fear,joy,joy\ntwo,joy,fear,joy\n")
    long = read(tmp_path, "text,gold,rater,label\none,fear,rater1,joy\none,fear,rater2,joy\n", "long.csv")
    for reading in (wide, long):
        first = next(reading.records())
        assert (first.labels, first.answers) == (["fear"], [("rater1", ["joy"]), ("rater2", ["joy"])])


@pytest.mark.parametrize(
    "content",
    [
        "item,worker,label\n1,a,3\n1,b,4\n2,a,4\n2,b,\n",
        "Ratings, week 2\n\nID;Task;User;Rating\n7;1;a;3\n8;1;b;4,0\n9;2;a;4\n".replace(";3\n", ";3,0\n").replace(
            ";4\n", ";4,0\n"
        ),
        "unit,a,b\n1,3,4\n2,4,NA\n",
        "unit,a,b,Remarks\n1,3,4,checked\n2,4,,checked\n",
        ",a,b\n1,3,4.0\n2,4,\n",
        "1\ta\t3\n1\tb\t4\n2\ta\t4\n",
        "item,annotator,label\n1,a,5\n1,a,3\n1,b,4\n2,a,4\n",
        json.dumps([{"item": i, "coder": c, "label": v} for i, c, v in [(1, "a", 3), (1, "b", 4), (2, "a", 4)]]),
    ],
)
def test_tables_of_answers_with_no_text(tmp_path, content):
    assert read_answers(write(tmp_path, content)).answers == [("1", "a", ["3"]), ("1", "b", ["4"]), ("2", "a", ["4"])]


def test_a_wide_table_with_no_item_column_loses_no_person(tmp_path):
    table = read_answers(write(tmp_path, "ana,ben,cho\nx,x,y\ny,NA,skip\n"))
    assert table.answers == [("0", "ana", ["x"]), ("0", "ben", ["x"]), ("0", "cho", ["y"]), ("1", "ana", ["y"])]
    assert len(table.warnings) == 2


def test_long_lists_of_labels_are_not_taken_for_the_text(tmp_path):
    rows = "".join(f"{n // 2},{'ab'[n % 2]},label {n}|label {n + 1}|label {n + 2}\n" for n in range(20))
    assert read_answers(write(tmp_path, "item,annotator,label\n" + rows)).answers[0] == (
        "0",
        "a",
        ["label 0", "label 1", "label 2"],
    )


def test_a_table_that_holds_no_answers_is_refused(tmp_path):
    with pytest.raises(BadInput, match="needs the columns item, annotator and label"):
        read_answers(write(tmp_path, sample("text,label", "{t},a")))
    chosen = Options(item_column="x", annotator_column="y", label_column="z")
    assert read_answers(write(tmp_path, "x,y,z\n1,a,no\n2,a,no\n3,a,no\n"), chosen).answers[0] == ("1", "a", ["no"])


def confidences_of(tmp_path, cells, column="confidence"):
    rows = "".join(f"text {n};{('good', 'bad')[n % 2]};good;{cell}\n" for n, cell in enumerate(cells))
    reading = read(tmp_path, f"text;label;prediction;{column}\n{rows}")
    good = reading.models["From the file"].index("good")
    return reading, [round(record.scores["From the file"][good], 3) for record in reading.records()]


@pytest.mark.parametrize(
    "cells", [("78.9", "100"), ("78,9", "100"), ("78.9%", "100%"), ("78,9 %", "100"), ("0,789", "1"), ("78.9%", "1.0")]
)
def test_a_confidence_in_percent(tmp_path, cells):
    reading, confidences = confidences_of(tmp_path, cells)
    assert confidences == [0.789, 1]
    assert not reading.warnings


def test_whole_percentages_are_a_confidence_but_stars_and_points_are_not(tmp_path):
    assert confidences_of(tmp_path, ["79", "55"])[1] == [0.79, 0.55]
    assert confidences_of(tmp_path, ["4", "5"])[0].layout.metadata == ["confidence"]
    assert confidences_of(tmp_path, ["88", "92"], column="score")[0].layout.metadata == ["score"]


@pytest.mark.parametrize("cells", [("250.5", "731.2"), ("-0.2", "-1.7"), ("2.5", "7.1")])
def test_a_confidence_on_another_scale_is_not_used_and_says_so(tmp_path, cells):
    reading, _ = confidences_of(tmp_path, cells)
    assert warned(reading, "neither probabilities nor percentages")
    assert reading.layout.models[0].labels_only


def test_odd_confidences_are_named_and_leave_the_others_alone(tmp_path):
    reading, confidences = confidences_of(tmp_path, ["0.9", "78.9", "0.3", "", "0.5", "0.8", "0.7"])
    assert confidences == [0.9, 1, 0.501, 1, 0.501, 0.8, 0.7]
    assert warned(reading, "lines 3, 5")
    assert warned(reading, "line 4")


def test_the_positive_labels_probability_in_percent(tmp_path):
    reading = read(tmp_path, "text;label;prediction;score\none;good;bad;20.5\ntwo;bad;good;90.5\n")
    assert scores_of(reading) == {"From the file": {"bad": 0.795, "good": 0.205}}


def test_percentages_that_do_not_all_sum_to_100_are_not_logits(tmp_path):
    reading = read(tmp_path, "text;label;p_bad;p_good\none;good;21,1;78,9\ntwo;bad;60;30\n")
    assert scores_of(reading) == {"From the file": {"bad": 0.211, "good": 0.789}}
    assert warned(reading, "do not sum to 100")


@pytest.mark.parametrize("header", ["prediction;confidence", "label;confidence"])
@pytest.mark.parametrize(("cell", "expected"), [("78,9", 0.789), ("79", 0.79)])
def test_a_file_of_predictions_in_percent(tmp_path, header, cell, expected):
    path = write(tmp_path, f"text;{header}\none;good;{cell}\ntwo;bad;60\n")
    (scores,) = PredictionFile(path, Options(known_labels=["bad", "good"])).join([("", "one", ""), ("", "two", "")])
    assert list(scores.values) == pytest.approx([1 - expected, expected, 0.6, 0.4])


def test_labels_with_decimal_commas_are_in_order_of_value():
    assert in_order(["10", "low", "2,5", "3"]) == ["2,5", "3", "10", "low"]
