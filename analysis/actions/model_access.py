"""Which models a person may make this site download or read."""

from seal_platform.errors import BadInput, NotAllowed
from seal_platform.projects.models import SiteSettings, User
from seal_runner.adapters.hub import is_folder


def check_model_allowed(user: User, name: str) -> None:
    """Administrators may use any model and any folder. Others are held to the site's list of hub names."""
    if not name.strip() or len(name) > 500 or not name.isprintable():
        raise BadInput("Give a Hugging Face model name, such as “owner/model”.")
    if user.is_admin and user.confined_to_project is None:
        return
    if is_folder(name):
        raise NotAllowed(
            f"“{name}” is not a Hugging Face name, such as “owner/model”, and only an administrator may run a model "
            "from a folder."
        )
    if not SiteSettings.load().allows_model(name.partition("@")[0]):
        raise NotAllowed(
            f"“{name}” is not among the models that this site may download. Ask an administrator to add it."
        )
