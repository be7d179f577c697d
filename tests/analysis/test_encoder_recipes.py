"""Folders laid out as sentence-transformers saves them."""

import json
from pathlib import Path

import numpy as np
import pytest

from seal_analysis.encoders import SentenceEncoder, choose_encoder, unit_rows
from seal_runner.adapters import hub
from tests.support.hub_stand_in import Repository, files_in, local_hub
from tests.support.tiny_models import save_tiny_model

pytestmark = pytest.mark.models
TEXTS = ["the food was not good", "slow", "bad"]
PROMPTS = {"prompts": {"topic": "it is ", "document": ""}, "default_prompt_name": "topic"}


def save_encoder(folder, pooling, *, kind="albert", dense=None, settings=None, more=()):
    import torch
    from safetensors.torch import save_file

    save_tiny_model(folder, kind, head="")
    modules = ["Pooling", *(["Dense"] if dense else []), *more, "Normalize"]
    listed = [("", "Transformer"), *((f"{n}_{module}", module) for n, module in enumerate(modules, 1))]
    files = {
        "modules.json": [{"path": path, "type": f"sentence_transformers.models.{module}"} for path, module in listed],
        "1_Pooling/config.json": pooling,
        "2_Dense/config.json": dense,
        "config_sentence_transformers.json": settings,
    }
    for name, content in files.items():
        if content:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(content))
    if dense:
        weights = {"linear.weight": torch.randn(4, 16) / 4, "linear.bias": torch.randn(4)}
        save_file(weights, folder / "2_Dense/model.safetensors")
    return str(folder)


def token_states(folder, prompt=""):
    import torch

    tokenizer, model = hub.load(hub.locate(folder), "AutoModel")
    with torch.inference_mode():
        return [model(**tokenizer(prompt + text, return_tensors="pt")).last_hidden_state[0].numpy() for text in TEXTS]


def assert_encodes(name, expected, atol=1e-5):
    np.testing.assert_allclose(SentenceEncoder(name).encode(TEXTS), unit_rows(np.array(expected)), atol=atol)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode": "cls"}, lambda states: states[0]),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode": "mean"}, lambda states: states.mean(0)),
        ({"pooling_mode_max_tokens": True}, lambda states: states.max(0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": "weightedmean"}, lambda states: np.average(states, 0, range(1, len(states) + 1))),
        (
            {"pooling_mode": ["mean_sqrt_len_tokens", "cls"]},
            lambda states: np.concatenate([states.sum(0) / len(states) ** 0.5, states[0]]),
        ),
    ],
)
def test_the_saved_pooling_is_used(tmp_path, pooling, pool):
    folder = save_encoder(tmp_path, pooling)
    assert_encodes(folder, [pool(states) for states in token_states(folder)])


def test_the_packed_pass_pools_alike(tmp_path, monkeypatch):
    monkeypatch.setattr("seal_analysis.encoders._in_int8", lambda linear: linear)
    folder = save_encoder(tmp_path, {"pooling_mode": "cls"}, kind="bert")
    assert_encodes(folder, [states[0] for states in token_states(folder)])


@pytest.mark.parametrize(("include_prompt", "skipped"), [(True, 0), (False, 3)])
def test_the_default_prompt_comes_before_each_text(tmp_path, include_prompt, skipped):
    folder = save_encoder(tmp_path, {"pooling_mode": "mean", "include_prompt": include_prompt}, settings=PROMPTS)
    assert_encodes(folder, [states[skipped:].mean(0) for states in token_states(folder, "it is ")])


@pytest.mark.parametrize(
    ("name", "prompts", "prompt"),
    [
        ("e5-small-v2", {}, "query: "),
        ("tuned", {"query": "query: ", "document": "passage: "}, "query: "),
        ("searcher", {"query": "the food is "}, ""),
    ],
)
def test_e5_gets_its_prefix_and_a_prompt_for_searching_is_left_out(tmp_path, name, prompts, prompt):
    folder = save_encoder(tmp_path / name, {"pooling_mode": "mean"}, settings={"prompts": prompts})
    assert_encodes(folder, [states.mean(0) for states in token_states(folder, prompt)])


def test_a_dense_layer_is_applied_also_where_the_rest_was_downloaded_before(tmp_path):
    from safetensors.numpy import load_file

    dense = {"activation_function": "torch.nn.modules.activation.Tanh"}
    folder = save_encoder(tmp_path / "model", {"pooling_mode": "mean"}, dense=dense)
    weights = load_file(Path(folder, "2_Dense/model.safetensors"))
    means = np.array([states.mean(0) for states in token_states(folder)])
    expected = np.tanh(means @ weights["linear.weight"].T + weights["linear.bias"])
    assert_encodes(folder, expected)
    assert SentenceEncoder(folder).encode([]).shape == (0, 4)
    repository = Repository({name: data for name, data in files_in(folder).items() if "/" not in name})
    with local_hub({"team/dense": repository}, tmp_path) as service:
        token_states("team/dense")
        repository.files = files_in(folder)
        for service.down in (False, True):
            assert_encodes("team/dense", expected)


def test_vectors_are_cached_apart_unless_the_encoder_takes_the_plain_mean(tmp_path):
    plain = save_encoder(tmp_path / "plain", {"pooling_mode_mean_tokens": True})
    first = save_encoder(tmp_path / "first", {"pooling_mode": "cls"})
    assert SentenceEncoder(plain).info.revision == hub.locate(plain).revision != SentenceEncoder(first).info.revision


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"pooling": {"pooling_mode": "median"}}, "median"),
        ({"more": ["LSTM"]}, "LSTM"),
        ({"dense": {"activation_function": "own.Swish"}}, "own.Swish"),
        ({"dense": {"use_residual": True}}, "residual"),
        ({"pooling": ["cls"]}, "damaged"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, parts, named):
    description = choose_encoder(
        TEXTS, save_encoder(tmp_path, **{"pooling": {"pooling_mode": "cls"}, **parts})
    ).description
    assert description.startswith("TF-IDF, because") and named in description.replace(str(tmp_path), "")
