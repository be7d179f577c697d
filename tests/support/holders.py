"""Where a text is stored."""

import io
import zipfile
from pathlib import Path

from django.apps import apps
from django.core.files.storage import default_storage

from seal_platform.jobs.models import Artifact


def holders_of(word):
    """The tables and the stored files in which it stands."""
    found = {model.__name__ for model in apps.get_models() if word in str(list(model._base_manager.values_list()))}
    for artifact in Artifact.objects.all():
        content = Path(default_storage.path(artifact.path)).read_bytes()
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        if word.encode() in content.replace(b"\0", b""):
            found.add(artifact.name)
    return found
