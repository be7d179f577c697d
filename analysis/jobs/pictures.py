from functools import lru_cache

from analysis.actions.pictures import NO_IMAGE_MODEL, PictureParams
from analysis.models.pictures import Picture
from seal_analysis.pictures import DiffusersPainter, EndpointPainter, Painter
from seal_platform.errors import Conflict
from seal_platform.jobs.artifacts import save_file
from seal_platform.jobs.context import JobContext
from seal_platform.jobs.kinds import JobKind
from seal_platform.projects.access import find
from seal_platform.projects.models import SiteSettings

# Kept, so that a worker loads the weights once.
_local_painter = lru_cache(maxsize=1)(DiffusersPainter)


def draw(context: JobContext[PictureParams]) -> None:
    picture, painter = find(Picture, context.params.picture), _site_painter()
    context.progress(note=f"Asking {painter.description}")
    image = painter.paint(picture.prompt)
    with context.commit():
        if picture.image:
            picture.image.delete()
        picture.image, picture.drawn_by = save_file(context.project, "picture.png", image), painter.description[:200]
        picture.save(update_fields=["image", "drawn_by"])


def _site_painter() -> Painter:
    site = SiteSettings.load()
    if site.images_url:
        return EndpointPainter(site.images_url, site.images_model, site.images_key)
    if site.diffusers_model:
        return _local_painter(site.diffusers_model)
    raise Conflict(NO_IMAGE_MODEL)


KINDS = [JobKind(PictureParams, draw)]
