"""The language model that this site is set to use."""

from functools import lru_cache

from django.conf import settings

from analysis.methods.chat import ChatModel, EndpointChat, LocalChat
from analysis.methods.naming import DEFAULT_NAMING_MODEL
from seal_platform.projects.models import SiteSettings

# Kept, so that a worker loads the weights once.
_local_chat = lru_cache(maxsize=1)(LocalChat)


def site_chat() -> ChatModel | None:
    """The administrator's endpoint, else the local model, else None. Nothing is loaded until it is asked."""
    site = SiteSettings.load()
    if site.chat_url:
        return EndpointChat(site.chat_url, site.chat_model, site.chat_key)
    return _local_chat(site.naming_model or DEFAULT_NAMING_MODEL) if settings.SEAL_HELPER_MODELS else None
