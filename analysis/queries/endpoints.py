"""Whether the endpoint that a run used can still be asked."""

from analysis.chosen_model import ChosenModel
from analysis.models.endpoints import Endpoint
from seal_platform.errors import Conflict


def endpoint_for(chosen: ChosenModel) -> Endpoint:
    """Refuses once the endpoint is gone or serves another model. A new name, key or limit changes no answer."""
    if chosen.endpoint is None:
        raise Conflict("This model was given on a command line, so the site does not call it. Run the command again.")
    endpoint = Endpoint.objects.filter(pk=chosen.endpoint).first()
    if endpoint is None:
        raise Conflict(
            f"An administrator has removed the endpoint “{chosen.endpoint_name}”. Start a new run with another."
        )
    is_same = (endpoint.kind, endpoint.url) == (chosen.kind, chosen.name)
    if not (is_same and endpoint.options.items() <= chosen.options.items()):
        raise Conflict(
            f"An administrator has changed the address or model of the endpoint “{endpoint}”, "
            "so its answers would come from another model. Start a new run."
        )
    return endpoint
