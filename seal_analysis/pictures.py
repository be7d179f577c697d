"""A picture for a named group: from an images endpoint, from a local diffusers model, or drawn from its keywords."""

import base64
import io
import json
import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from seal_analysis.endpoints import IMAGES, ServiceError, connect, explained
from seal_platform.errors import MissingExtra
from seal_platform.extras import has_extra
from seal_runner.adapters.device import working_device
from seal_runner.errors import RunError
from seal_runner.web import Client

SIDE = 512
TIMEOUT_SECONDS = 300
MOST_BYTES = 20_000_000
MOST_PIXELS = 4096 * 4096
CLOUD_WIDTH, CLOUD_HEIGHT = 480, 300


class Painter(Protocol):
    """Anything that draws a picture from a prompt. `description` names it on a page."""

    description: str

    def paint(self, prompt: str) -> bytes:
        """Draw a PNG of at most SIDE pixels a side. Raises a Refusal when there is none to be had."""


def picture_prompt(name: str, keywords: Sequence[str]) -> str:
    """Write the prompt for a group's picture from its name and keywords."""
    subject = f"{name}, with {', '.join(keywords[:4])}" if keywords else name
    # stable-diffusion.cpp reads settings from tags inside the prompt, and names come from people and their data.
    subject = re.sub(r"(?is)<sd_cpp_extra_args>.*?</sd_cpp_extra_args>|[<>]", " ", subject[:2000])
    return f"A simple, clear illustration of {' '.join(subject.split())[:300]}. No lettering."


class EndpointPainter:
    """Draws through a server that speaks OpenAI's images protocol."""

    def __init__(self, url: str, model: str, key: str = "") -> None:
        self.description = model
        self._url, self._key = url.strip(), key

    def paint(self, prompt: str) -> bytes:
        # Before the call, which may cost money.
        if not has_extra("image-endpoint"):
            raise MissingExtra("image-endpoint", "Drawing pictures through an endpoint")
        request = {"model": self.description, "prompt": prompt, "n": 1}
        # GPT image models always answer with the bytes, and refuse to be asked for them.
        if not re.search("gpt-image|chatgpt-image", self.description):
            request["response_format"] = "b64_json"
        with explained("image endpoint"):
            image = json.loads(connect(self._url, IMAGES, self._key, TIMEOUT_SECONDS).send(request))["data"][0]
            content = base64.b64decode(image["b64_json"]) if image.get("b64_json") else self._download(image["url"])
        return _as_small_png(content)

    def _download(self, url: str) -> bytes:
        """Fetch a picture, but only from the endpoint's own server: an answer must not send this machine elsewhere."""
        if _server(url) != _server(self._url):
            raise ServiceError("The image endpoint answered with a link to another server. Set it to return b64_json.")
        try:
            return Client(url, most_bytes=MOST_BYTES).send()
        except RunError as error:
            raise ServiceError("The image endpoint's link to its picture did not work.") from error


class DiffusersPainter:
    """A text-to-image pipeline from the hub or a folder: safetensors weights only, and no code of its own."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.description = Path(name).name

    def paint(self, prompt: str) -> bytes:
        pipeline = self._pipeline
        import torch

        # Distilled models are trained for a step or two with no guidance.
        is_distilled = re.search("turbo|schnell|lightning", self._name, re.IGNORECASE)
        options = {"num_inference_steps": 2, "guidance_scale": 0.0} if is_distilled else {"num_inference_steps": 20}
        generator = torch.Generator().manual_seed(zlib.crc32(prompt.encode()))
        return _encode(pipeline(prompt, generator=generator, **options).images[0])

    @cached_property
    def _pipeline(self) -> Any:
        try:
            import torch
            from diffusers import DiffusionPipeline
        except ImportError as error:
            raise MissingExtra("images", "Drawing pictures on this machine") from error
        try:
            pipeline = DiffusionPipeline.from_pretrained(self._name, use_safetensors=True, trust_remote_code=False)
        except Exception as error:
            raise ServiceError(
                f"The image model “{self.description}” could not be loaded. It must be a diffusers pipeline with "
                "safetensors weights. An administrator can change it in Settings."
            ) from error
        pipeline.set_progress_bar_config(disable=True)
        device = working_device()
        return pipeline.to(device, torch.float16) if device.startswith("cuda") else pipeline.to(device)


def _server(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    usual_port = 443 if parts.scheme == "https" else 80
    return parts.scheme, parts.hostname, usual_port if parts.port is None else parts.port


def _as_small_png(content: bytes) -> bytes:
    """Decode a picture and write it again, so that what is stored and served is a picture and nothing else."""
    from PIL import Image

    too_large = ServiceError("The image endpoint's picture is too large.")
    if len(content) > MOST_BYTES:
        raise too_large
    try:
        image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "WEBP"])
        if image.width * image.height > MOST_PIXELS:
            raise too_large
        return _encode(image)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ServiceError("The image endpoint's answer is not a PNG, JPEG or WebP picture.") from error


def _encode(image: Any) -> bytes:
    image = image.convert("RGB")
    image.thumbnail((SIDE, SIDE))
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


@dataclass(frozen=True, kw_only=True)
class PlacedWord:
    """A word of a keyword cloud. `x` and `y` are its centre, and `rank` is 0 for the strongest keyword."""

    text: str
    rank: int
    x: int
    y: int
    size: int
    width: int

    def overlaps(self, other: "PlacedWord") -> bool:
        horizontally = abs(self.x - other.x) < (self.width + other.width) / 2 + 8
        vertically = abs(self.y - other.y) < 0.56 * (self.size + other.size)
        return horizontally and vertically


def keyword_cloud(keywords: Sequence[str]) -> list[PlacedWord]:
    """Lay keywords out, the strongest large and central and the others spiralling out. Any without room is left out."""
    placed: list[PlacedWord] = []
    for rank, text in enumerate(keywords[:16]):
        ems = sum(0.62 if ord(character) < 0x2E80 else 1.05 for character in text) or 1
        size = int(min(18 + 46 * 0.68**rank, 0.9 * CLOUD_WIDTH / ems))
        for step in range(500):
            angle = 0.35 * step + 2.4 * rank
            x, y = CLOUD_WIDTH / 2 + 0.46 * step * math.cos(angle), CLOUD_HEIGHT / 2 + 0.3 * step * math.sin(angle)
            word = PlacedWord(text=text, rank=rank, x=round(x), y=round(y), size=size, width=round(size * ems))
            is_inside = word.width / 2 + 8 <= x <= CLOUD_WIDTH - word.width / 2 - 8 and size <= y <= CLOUD_HEIGHT - size
            if is_inside and not any(map(word.overlaps, placed)):
                placed.append(word)
                break
    return placed
