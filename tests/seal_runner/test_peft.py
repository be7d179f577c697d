import json
import sys
from pathlib import Path

import numpy as np
import pytest

from seal_runner.adapters import hub
from seal_runner.adapters.huggingface import HuggingFaceClassifier
from seal_runner.errors import RunError
from tests.support.hub_stand_in import Repository, files_in, local_hub
from tests.support.tiny_models import save_tiny_model

pytestmark = pytest.mark.models
TEXTS = ["the food was good", "slow"]


def save_adapter(root, kind="distilbert", head="ForMaskedLM", task_type="SEQ_CLS"):
    """A LoRA adapter with three labels in `root`/adapter, its base in `root`/base, and its own probabilities."""
    import peft
    import torch
    import transformers

    base = save_tiny_model(root / "base", kind, head=head)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        base, num_labels=3, ignore_mismatched_sizes=True
    )
    settings = peft.LoraConfig(task_type=task_type, target_modules=["q_lin", "query"], init_lora_weights=False)
    model = peft.get_peft_model(model, settings).eval()
    model.save_pretrained(root / "adapter")
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    with torch.inference_mode():
        logits = torch.cat([model(**tokenizer(text, return_tensors="pt")).logits for text in TEXTS])
    return str(root / "adapter"), logits.softmax(dim=1).numpy()


def edit_settings(folder, **changes):
    path = Path(folder, "adapter_config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("kind", "head"), [("distilbert", "ForMaskedLM"), ("roberta", ""), ("bert", "ForSequenceClassification")]
)
def test_an_adapter_gives_what_peft_gives(tmp_path, kind, head):
    folder, expected = save_adapter(tmp_path, kind, head)
    classifier = HuggingFaceClassifier(folder)
    assert classifier.labels == ["LABEL_0", "LABEL_1", "LABEL_2"]
    np.testing.assert_allclose(classifier.predict(TEXTS).probabilities, expected, atol=1e-5)


def test_a_config_beside_the_adapter_names_the_labels_and_the_revision_follows_the_base(tmp_path):
    folder, expected = save_adapter(tmp_path)
    config = json.loads((tmp_path / "base/config.json").read_text()) | {"id2label": dict(enumerate("abc"))}
    Path(folder, "config.json").write_text(json.dumps(config))
    classifier = HuggingFaceClassifier(folder)
    assert classifier.scores(TEXTS)[0] == pytest.approx(dict(zip("abc", expected[0], strict=True)), abs=1e-5)
    save_tiny_model(tmp_path / "base", "distilbert", head="ForMaskedLM", dropout=0.3)
    assert hub.locate(folder).revision != classifier.revision


def test_an_adapter_on_the_hub_runs_on_a_base_from_the_hub_and_never_on_a_folder(tmp_path):
    folder, expected = save_adapter(tmp_path)
    repositories = {"team/base": Repository(files_in(tmp_path / "base")), "team/local": Repository(files_in(folder))}
    edit_settings(folder, base_model_name_or_path="team/base")
    repositories["team/adapter"] = Repository(files_in(folder))
    with local_hub(repositories, tmp_path) as service:
        with pytest.raises(RunError, match="is not on the hub"):
            hub.locate("team/local")
        for service.down in (False, True):
            ours = HuggingFaceClassifier("team/adapter").predict(TEXTS).probabilities
            np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_without_peft_the_format_and_the_way_forward_are_named(tmp_path, monkeypatch):
    folder, _ = save_adapter(tmp_path)
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(RunError, match=r"PEFT adapter.*pip install peft.*merge_and_unload"):
        hub.locate(folder)


def test_an_adapter_that_lacks_a_part_is_refused(tmp_path):
    folder, _ = save_adapter(tmp_path, task_type=None)
    edit_settings(folder, task_type="SEQ_CLS")
    with pytest.raises(RunError, match="not trained for this task"):
        HuggingFaceClassifier(folder).scores(TEXTS)
    for base, message in [(str(tmp_path / "gone"), "Its base model"), (folder, "itself an adapter"), (None, "no base")]:
        edit_settings(folder, base_model_name_or_path=base)
        with pytest.raises(RunError, match=message):
            hub.locate(folder)
    Path(folder, "adapter_model.safetensors").rename(Path(folder, "adapter_model.bin"))
    with pytest.raises(RunError, match="Pickled weights"):
        hub.locate(folder)
