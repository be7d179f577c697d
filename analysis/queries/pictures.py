from analysis.models.clusters import Cluster
from analysis.models.pictures import Picture
from analysis.models.slices import Slice
from seal_platform.projects.models import SiteSettings

Group = Cluster | Slice


def picture_of(group: Group) -> Picture | None:
    return Picture.objects.filter(analysis=group.analysis_id, name=group.name).select_related("job").first()


def can_draw() -> bool:
    site = SiteSettings.load()
    return bool(site.images_url or site.diffusers_model)


def picture_words(group: Group) -> list[str]:
    """What the keyword picture shows, strongest first."""
    return group.keywords or [group.name]
