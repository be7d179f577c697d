"""Which models a person may make this site download, read or run."""

from seal_platform.errors import BadInput, NotAllowed
from seal_platform.projects.models import SiteSettings, User
from seal_runner.adapters.hub import is_folder
from seal_runner.adapters.interface import ModelInfo, ModelSpec
from seal_runner.adapters.kinds import load_predictor, site_kinds


def check_spec_allowed(user: User, spec: ModelSpec) -> None:
    if spec.kind not in site_kinds():
        raise BadInput(
            f"“{spec.kind}” is not a kind of model that the site runs. Choose from: {', '.join(site_kinds())}."
        )
    check_model_allowed(user, spec.name)


def describe_model(user: User, spec: ModelSpec) -> ModelInfo:
    """The model's exact name, revision and labels, if this person may run it. No weights are loaded."""
    check_spec_allowed(user, spec)
    return load_predictor(spec).info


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
