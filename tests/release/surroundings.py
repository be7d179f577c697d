"""What a stored site needs from outside: its models, a dataset in a folder, and chat and image endpoints."""

import base64
import hashlib
import io
import shutil
import zipfile
from collections import Counter
from contextlib import chdir, contextmanager
from unittest.mock import patch

from django.test import override_settings
from PIL import Image

from tests.support import tiny_models
from tests.support.stand_ins import chat_reply, serving

# Hub names, because a site stores the whole path of a model in a folder.
CLASSIFIER, MASKED, JUDGE = "seal-tests/tiny-classifier", "seal-tests/tiny-masked", "seal-tests/tiny-judge"
DATASET = "./reviews-dataset"


class Api:
    """Calls routes as one person, and insists that they succeed."""

    def __init__(self, user):
        from rest_framework.test import APIClient

        self.client = APIClient(SERVER_NAME="localhost")
        self.client.force_authenticate(user)

    def send(self, method, route, body=None):
        has_file = any(hasattr(value, "read") for value in (body or {}).values())
        encoding = {} if method == "get" else {"format": "multipart" if has_file else "json"}
        return getattr(self.client, method)(f"/api/v1/{route}", body, **encoding)

    def __call__(self, method, route, body=None):
        response = self.send(method, route, body)
        assert response.status_code < 300, f"{method} {route}: {response.status_code} {response.getvalue()[:500]}"
        return response.json() if response.get("Content-Type") == "application/json" else response.getvalue()

    def post(self, route, **body):
        return self("post", route, body)

    def all(self, route, **query):
        return self("get", route, {"page_size": 2000, **query})["results"]


def write_surroundings(path, reviews, scratch):
    """A zip of three tiny models, laid out as the hub's cache is, and of a dataset. `reviews` is a DataFrame."""
    common = [word for word, _ in Counter(" ".join(reviews.text).lower().split()).most_common(200) if word.isalpha()]
    kinds = {CLASSIFIER: {}, MASKED: {"head": "ForMaskedLM"}, JUDGE: {"labels": tiny_models.NLI_LABELS}}
    for name, options in kinds.items():
        repository = scratch / "hub" / f"models--{name.replace('/', '--')}"
        revision = hashlib.sha1(name.encode()).hexdigest()
        with patch.object(tiny_models, "WORDS", list(dict.fromkeys([*tiny_models.WORDS, *common]))):
            tiny_models.save_tiny_model(repository / "snapshots" / revision, **options)
        (repository / "refs").mkdir()
        (repository / "refs" / "main").write_text(revision)
    (scratch / DATASET).mkdir()
    reviews[["text", "label"]].tail(30).to_csv(scratch / DATASET / "test.csv", index=False)
    shutil.make_archive(path.with_suffix(""), "zip", scratch)


def _answer(request):
    if request.path.endswith("/images/generations"):
        Image.new("RGB", (8, 8), "teal").save(picture := io.BytesIO(), "PNG")
        return {"data": [{"b64_json": base64.b64encode(picture.getvalue()).decode()}]}
    return chat_reply("negative" if "Labels:" in str(request.body) else "Everyday reviews")


@contextmanager
def surroundings(archive, folder, api):
    """Work in `folder`, with no hub but the archive's, and with the site's endpoints set to a stand-in."""
    import datasets
    from huggingface_hub import constants

    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)
    with (
        chdir(folder),
        patch.multiple(constants, HF_HUB_CACHE=str(folder / "hub"), HF_HUB_OFFLINE=True),
        patch.multiple(datasets.config, HF_DATASETS_CACHE=folder / "datasets", HF_UPDATE_DOWNLOAD_COUNTS=False),
        override_settings(SEAL_HELPER_MODELS=True),
        serving(_answer) as service,
    ):
        url = f"{service.url}/v1"
        api("patch", "site/", {"chat_url": url, "chat_model": "chat", "images_url": url, "images_model": "images"})
        yield
        api("patch", "site/", {"chat_url": "", "images_url": ""})
