from dataclasses import dataclass

from django.db import transaction

from analysis.models.pictures import Picture
from analysis.queries.pictures import Group, can_draw
from seal_analysis.pictures import picture_prompt
from seal_platform.errors import Conflict
from seal_platform.jobs.actions import enqueue
from seal_platform.jobs.models import Lane
from seal_platform.jobs.params import JobParams
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User

NO_IMAGE_MODEL = "This site has no image model. An administrator can set an images endpoint or a local one in Settings."


@dataclass(frozen=True, kw_only=True)
class PictureParams(JobParams):
    kind = "analysis.draw_picture"
    lane = Lane.BACKGROUND

    picture: int


@transaction.atomic
def draw_picture(user: User, group: Group) -> Picture:
    """Only when someone asks: a picture costs money or minutes."""
    require(user, group.project, Can.EDIT)
    if not can_draw():
        raise Conflict(NO_IMAGE_MODEL)
    picture = Picture.objects.select_for_update().get_or_create(analysis=group.analysis, name=group.name)[0]
    if not (picture.job and picture.job.is_active):
        picture.prompt = picture_prompt(group.name, group.keywords)
        picture.job = enqueue(PictureParams(picture=picture.pk), group.project, user, f"Drawing “{group.name}”")
        picture.save()
        record(group.project, user, "picture.asked", f"asked for a picture of “{group.name}”")
    return picture
