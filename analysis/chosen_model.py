"""The model that a person chose, as runs, builds and jobs keep it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from seal_platform.records import StoredRecord
from seal_runner.adapters import url
from seal_runner.adapters.interface import HUGGING_FACE, ModelSpec
from seal_runner.adapters.kinds import KINDS
from seal_runner.adapters.zero_shot import ZERO_SHOT
from seal_runner.prompts import labels_as_prompted
from seal_runner.suite import CLASSIFICATION

SERVICE = url.KIND.name
# The most that Text Embeddings Inference takes by default.
TEXTS_PER_SERVICE_CALL = 32


@dataclass(frozen=True, kw_only=True)
class ModelTask:
    """What a model is asked: to choose among `labels`, each with its description or ""."""

    labels: Mapping[str, str]
    multi_label: bool = False
    task: str = CLASSIFICATION
    # The label that each old name stands for.
    former: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ChosenModel(StoredRecord):
    """It holds no key, and outlives the endpoint that it names."""

    # As in a `ModelSpec`: a hub name, a folder or an address.
    name: str
    kind: str = HUGGING_FACE
    options: dict[str, Any] = field(default_factory=dict)
    # Pairs of a name and a description, since PostgreSQL reorders the keys of an object.
    labels: list[tuple[str, str]] = field(default_factory=list)
    multi_label: bool = False
    task: str = CLASSIFICATION

    endpoint: int | None = None
    endpoint_name: str = ""
    prompt_version: int | None = None
    # Cached answers up to this id are ignored. A run that resumes still finds those that it paid for itself.
    answers_after: int = 0

    def __str__(self) -> str:
        if self.endpoint is None:
            return f"{self.name}, zero-shot" if self.kind == ZERO_SHOT else self.name
        return f"{self.endpoint_name}, prompt {self.prompt_version}" if self.prompt_version else self.endpoint_name

    @property
    def is_remote(self) -> bool:
        return KINDS[self.kind].is_remote

    @property
    def hub_model(self) -> str:
        """Its name, if it is a Hugging Face classifier."""
        return self.name if self.kind == HUGGING_FACE else ""

    @property
    def prompt(self) -> str:
        return self.options.get("prompt_text") or ""

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec(
            name=self.name,
            kind=self.kind,
            task=self.task,
            multi_label=self.multi_label,
            options=self.options,
            labels=dict(self.labels),
            batch_size=TEXTS_PER_SERVICE_CALL if self.kind == SERVICE else None,
            # None would send this server's own $SEAL_MODEL_TOKEN.
            token="",
        )

    def as_query(self) -> dict[str, Any]:
        """What fills in a form to run it again, or nothing if only a command line can."""
        if self.endpoint is None and not KINDS[self.kind].on_site:
            return {}
        given: dict[str, Any]
        if self.is_remote:
            given = {"endpoint": self.endpoint, "prompt_version": self.prompt_version}
        else:
            kind = "" if self.kind == HUGGING_FACE else self.kind
            given = {"model": self.name, "model_kind": kind, "hypothesis": self.options.get("hypothesis")}
        return {name: value for name, value in given.items() if value}

    def is_same_model(self, other: "ChosenModel | None") -> bool:
        return other is not None and (self.kind, self.name, self.options) == (other.kind, other.name, other.options)

    def asked(self, task: ModelTask) -> "ChosenModel":
        """The same model, given a task. A classifier from the hub has labels of its own."""
        if self.kind == HUGGING_FACE:
            return replace(self, task=task.task)
        labels = labels_as_prompted(self.prompt, task.labels, task.former)
        return replace(self, labels=list(labels.items()), multi_label=task.multi_label, task=task.task)
