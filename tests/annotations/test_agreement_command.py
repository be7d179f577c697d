import json
from io import StringIO
from itertools import combinations

import pytest
from django.core.management import CommandError, call_command


def run(*arguments):
    out = StringIO()
    call_command("agreement", *map(str, arguments), stdout=out, stderr=StringIO())
    return json.loads(out.getvalue()) if "--json" in arguments else out.getvalue()


@pytest.fixture
def table(tmp_path):
    def write(*lines):
        path = tmp_path / "answers.csv"
        path.write_text("\n".join(["item,worker,label", *lines]), encoding="utf-8")
        return path

    return write


def test_known_values_for_brighter(shared_data):
    result = run(shared_data / "brighter" / "answers.csv", "--json")
    assert result["alpha"] == pytest.approx(0.21474, abs=1e-5)
    assert result["alpha_interval"][0] < result["alpha"] < result["alpha_interval"][1]
    known = {"anger": 0.4697, "disgust": 0.3118, "fear": 0.3403, "happy": 0.3253, "neutral": 0.2933, "sad": 0.4787}
    assert result["per_label"] == pytest.approx({**known, "surprise": 0.1425}, abs=1e-4)
    assert len(result["consensus"]) == 2403


def test_known_values_for_the_textbook_tables(shared_data):
    path = shared_data / "agreement" / "krippendorff_4x12.csv"
    result = run(path, "--json")
    assert (result["alpha"], result["fleiss_kappa"]) == (pytest.approx(0.74342, abs=1e-5), None)
    assert run(path, "--json", "--level", "ordinal")["alpha"] == pytest.approx(0.81539, abs=1e-5)
    assert "0.430" in run(shared_data / "agreement" / "fleiss_1971.csv")


def test_undefined_figures_are_null_and_ids_stay_as_typed(table):
    result = run(table("007,ana,joy", "007,ben,joy", "7,ana,joy", "7,ben,"), "--json")
    assert [result[key] for key in ("alpha", "alpha_interval", "fleiss_kappa")] == [None] * 3
    assert (result["per_label"], result["consensus"]) == ({"joy": None}, {"007": ["joy"], "7": ["joy"]})


def test_label_sets_that_seldom_repeat_are_still_labels(table):
    sets = ["|".join(f"topic {name}" for name in names) for names in combinations("abcdefghij", 4)]
    path = table(*(f"{index // 2},p{index % 2},{labels}" for index, labels in enumerate(sets)))
    assert len(run(path, "--json", "--rule", "any")["per_label"]) == 10


def test_items_keep_their_ids_in_a_file_sorted_by_person(tmp_path):
    rows = [f"i{item},this is sentence number {item},{person},joy" for person in "ab" for item in range(1200)]
    (path := tmp_path / "answers.csv").write_text("\n".join(["item,text,annotator,label", *rows]))
    assert run(path, "--json")["consensus"]["i0"] == ["joy"]


def test_rules_orders_and_coarse_labels(table):
    path = table("1,ana,joy", "1,ben,love", "2,ana,anger", "2,ben,annoyance")
    result = run(path, "--json", "--rule", "any", "--coarse", "goemotions", "--order", "anger,annoyance,joy,love")
    assert (result["level"], result["coarse"]["alpha"], result["consensus"]["1"]) == ("ordinal", 1, ["joy", "love"])
    assert result["alpha"] > result["alphas"]["nominal"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--level", "ordinal"], "--order"),
        (["--order", "a"], "leaves out “b”"),
        (["--coarse", "none"], "cannot be read"),
    ],
)
def test_bad_options_exit_2(table, arguments, message):
    with pytest.raises(CommandError, match=message) as refusal:
        run(table("1,ana,a", "1,ben,b"), *arguments)
    assert refusal.value.returncode == 2
