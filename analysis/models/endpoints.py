from django.db import models

from seal_platform.jobs.models import Job


class EndpointKind(models.TextChoices):
    """The values are keys of `seal_runner.adapters.kinds.KINDS`."""

    CHAT = "chat", "Language model"
    SERVICE = "url", "Service"


class ServiceFormat(models.TextChoices):
    BY_ADDRESS = "", "Tell by the address"
    TEI = "tei", "Text Embeddings Inference"
    JSON = "json", "Plain JSON"


class Endpoint(models.Model):
    """An address that an administrator lets members run models at. The site calls no other for them."""

    name = models.CharField(max_length=100, unique=True, help_text="What members choose it by.")
    kind = models.CharField(max_length=10, choices=EndpointKind, default=EndpointKind.CHAT)
    url = models.CharField("Address", max_length=500)
    model = models.CharField(max_length=200, blank=True, help_text="The language model, as the server names it.")
    url_format = models.CharField("Format", max_length=10, choices=ServiceFormat, blank=True)
    # Written by administrators, and read only to make a call.
    key = models.CharField(max_length=2000, blank=True)
    concurrency = models.PositiveSmallIntegerField(
        "Calls at once", default=4, help_text="The most that the whole site has open at any moment."
    )
    timeout = models.PositiveIntegerField("Seconds to wait for a call", default=120)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def has_key(self) -> bool:
        return bool(self.key)

    @property
    def options(self) -> dict[str, str]:
        """As in a `ModelSpec`. With the address, they decide which model answers."""
        return {"chat_model": self.model} if self.kind == EndpointKind.CHAT else {"url_format": self.url_format}


class EndpointTurn(models.Model):
    """A job's place in the line for an endpoint. Only the first in line makes calls."""

    endpoint = models.ForeignKey(Endpoint, models.CASCADE, related_name="turns")
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    attempt = models.PositiveIntegerField()


class CachedAnswer(models.Model):
    """One answer that a call paid for. It is site-wide, and holds a hash of the text, not the text."""

    # The model's fingerprint: its address, and any prompt and labels.
    space = models.CharField(max_length=64)
    key = models.CharField(max_length=32)
    # JSON, as text: PostgreSQL would reorder the labels.
    answer = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["space", "key"])]
