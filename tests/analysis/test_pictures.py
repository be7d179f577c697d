import base64
import io
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from seal_analysis.endpoints import ServiceError
from seal_analysis.pictures import CLOUD_WIDTH, DiffusersPainter, EndpointPainter, keyword_cloud, picture_prompt
from tests.support.stand_ins import serving


def jpeg():
    buffer = io.BytesIO()
    Image.new("RGB", (1024, 1024), "teal").save(buffer, "JPEG")
    return buffer.getvalue()


def as_bytes(content):
    return {"created": 0, "data": [{"b64_json": base64.b64encode(content).decode()}]}


@pytest.mark.parametrize(("model", "response_format"), [("gpt-image-1", None), ("sd-turbo", "b64_json")])
def test_an_endpoints_picture_becomes_a_small_png(model, response_format):
    with serving(lambda request: as_bytes(jpeg())) as service:
        image = Image.open(io.BytesIO(EndpointPainter(f"{service.url}/v1", model).paint("custard")))
    (request,) = service.requests
    assert (image.format, image.size) == ("PNG", (512, 512))
    assert (request.path, request.body["model"]) == ("/v1/images/generations", model)
    assert request.body.get("response_format") == response_format


def test_a_link_is_followed_only_on_the_endpoints_own_server():
    def answer(request):
        return jpeg() if request.path == "/a.jpg" else {"data": [{"url": f"{host}/a.jpg"}]}

    with serving(answer) as service, serving(answer) as other:
        painter = EndpointPainter(service.url, "m")
        host = service.url
        assert painter.paint("custard").startswith(b"\x89PNG")
        host = other.url
        with pytest.raises(ServiceError, match="another server"):
            painter.paint("custard")
    assert not other.requests


def test_a_link_needs_no_login_and_no_escaping_to_be_on_the_endpoints_server():
    def answer(request):
        return {"data": [{"url": f"{service.url}/crème brûlée%21.jpg?a=b c"}]} if request.body else jpeg()

    with serving(answer) as service:
        assert EndpointPainter(service.url.replace("//", "//me:pass@"), "m").paint("custard").startswith(b"\x89PNG")
    assert service.requests[-1].path == "/cr%C3%A8me%20br%C3%BBl%C3%A9e%21.jpg?a=b%20c"


def test_a_linked_picture_is_read_only_up_to_the_limit(monkeypatch):
    monkeypatch.setattr("seal_analysis.pictures.MOST_BYTES", 1000)
    with serving(lambda request: {"data": [{"url": f"{service.url}/a"}]} if request.body else bytes(2**22)) as service:
        assert len(EndpointPainter(service.url, "m")._download(f"{service.url}/a")) < 2**17
        with pytest.raises(ServiceError, match="too large"):
            EndpointPainter(service.url, "m").paint("custard")


def test_an_answer_that_is_no_picture_is_refused():
    with serving(lambda request: as_bytes(b"<svg/>")) as service, pytest.raises(ServiceError, match="not a PNG"):
        EndpointPainter(service.url, "m").paint("custard")


def test_a_name_cannot_carry_settings_to_the_server():
    prompt = picture_prompt('Custard <sd_cpp_extra_args>{"steps": 9999}</sd_cpp_extra_args>', ["<lora:x>"])
    assert "Custard" in prompt
    assert not any(part in prompt for part in ("9999", "<", ">"))


@given(st.lists(st.text(min_size=1, max_size=30), min_size=1, max_size=12))
def test_keywords_are_drawn_apart_and_inside_the_picture(keywords):
    words = keyword_cloud(keywords)
    assert words[0].text == keywords[0]
    assert all(word.width / 2 <= word.x <= CLOUD_WIDTH - word.width / 2 for word in words)
    assert not any(first.overlaps(second) for first, second in itertools.combinations(words, 2))


@pytest.mark.models
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_real_diffusers_pipeline_paints_from_the_prompt(tmp_path):
    from diffusers import AutoencoderKL, DDIMScheduler, StableDiffusionPipeline, UNet2DConditionModel
    from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

    letters = [letter + end for letter in "abcdefghijklmnopqrstuvwxyz" for end in ("", "</w>")]
    vocabulary = {token: index for index, token in enumerate(["<|startoftext|>", "<|endoftext|>", *letters])}
    text = CLIPTextConfig(
        vocab_size=len(vocabulary), hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1
    )
    small = {"block_out_channels": (8,), "norm_num_groups": 2, "layers_per_block": 1, "sample_size": 8}
    blocks = {"down_block_types": ("CrossAttnDownBlock2D",), "up_block_types": ("CrossAttnUpBlock2D",)}
    StableDiffusionPipeline(
        vae=AutoencoderKL(**small),
        text_encoder=CLIPTextModel(text),
        tokenizer=CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=77),
        unet=UNet2DConditionModel(cross_attention_dim=8, **small, **blocks),
        scheduler=DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(tmp_path)

    painter = DiffusersPainter(str(tmp_path))
    custard = painter.paint("custard")
    assert Image.open(io.BytesIO(custard)).size == (8, 8)
    assert painter.paint("custard") == custard != painter.paint("dentist")
    with pytest.raises(ServiceError, match="could not be loaded"):
        DiffusersPainter(str(tmp_path / "unet")).paint("custard")
