"""A real OpenAI-compatible server on loopback: llama.cpp, with SmolLM2 from the hub."""

import json
import os
import shutil
import subprocess
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.services import spare_port, wait_until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def llama_server():
    return shutil.which(os.environ.get("SEAL_LLAMA_SERVER") or "llama-server")


@pytest.fixture(scope="session")
def real_chat_server():
    if not llama_server():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("No llama-server; set SEAL_LLAMA_SERVER.")
    with real_chat() as server:
        yield server


@contextmanager
def real_chat():
    """Gives the base address as `url`, and the name to ask for as `model`."""
    with tempfile.TemporaryDirectory(prefix="seal-llama-") as folder:
        weights, log, port = Path(folder, "model.gguf"), Path(folder, "log"), spare_port()
        write_gguf(weights)
        # One thread, since llama.cpp's threads spin while they wait for a core that other tests hold.
        options = [
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--threads",
            "1",
            "--parallel",
            "1",
            "--ctx-size",
            "1024",
        ]
        with log.open("wb") as output:
            process = subprocess.Popen([llama_server(), "--model", weights, *options], stdout=output, stderr=output)

        def is_ready():
            assert process.poll() is None, log.read_text(errors="replace")[-2000:]
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
                return True

        try:
            wait_until(is_ready, "llama.cpp")
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1", model=MODEL)
        finally:
            process.kill()
            process.wait()


def write_gguf(path):
    """The model in llama.cpp's format, in which its makers do not publish it."""
    import gguf
    from huggingface_hub import hf_hub_download

    def read(name):
        return Path(hf_hub_download(MODEL, name)).read_bytes()

    config = json.loads(read("config.json"))
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(json.loads(read("tokenizer_config.json"))["chat_template"])
    _add_tokenizer(writer, json.loads(read("tokenizer.json")))
    _add_weights(writer, read("model.safetensors"), config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer, tokenizer):
    from gguf import TokenType

    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens, special = sorted(vocabulary, key=vocabulary.get), {one["content"] for one in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([TokenType.CONTROL if token in special else TokenType.NORMAL for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_add_bos_token(False)


def _add_weights(writer, content, config):
    import gguf
    import numpy as np
    import safetensors

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_width = config["hidden_size"] // config["num_attention_heads"]
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for name, tensor in safetensors.deserialize(content):
        # bfloat16 is the upper half of a float32.
        halves = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
        values = (halves.astype(np.uint32) << 16).view(np.float32)
        if "q_proj" in name or "k_proj" in name:
            # transformers rotates each head's first half against its second, and llama.cpp rotates neighbours.
            values = values.reshape(-1, 2, head_width // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        renamed = names.get_name(name, try_suffixes=(".weight",))
        if values.ndim == 1:
            writer.add_tensor(renamed, values)
        else:
            writer.add_tensor(renamed, gguf.quantize(values, eight_bits), raw_dtype=eight_bits)
