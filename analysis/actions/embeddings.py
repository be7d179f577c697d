"""The vectors that an analysis clusters, in whichever space was chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from django.conf import settings
from django.db import IntegrityError, transaction

from analysis.actions import cache
from analysis.actions.computations import Computation
from analysis.actions.inference import compute, is_long_work, missing_rows
from analysis.models.runs import FittedTfidf, ModelRun
from analysis.queries.runs import FINAL_LAYER, checked_embedding, embedding_choices
from analysis.queries.texts import VersionTexts
from seal_analysis.encoder_choice import ENCODER, LANGUAGE_SAMPLE, TABLE, TFIDF, encoder_for, is_cheap
from seal_analysis.encoders import (
    DEFAULT_ENCODER,
    ENCODER_TOKENS,
    SentenceEncoder,
    TfidfEncoder,
    fallback_description,
    tokens_to_read,
    unit_rows,
)
from seal_analysis.sampling import sample_rows
from seal_analysis.word_table import Vocabulary, WordTable, describe_table
from seal_platform.corpus.models.datasets import DatasetVersion, RowArray
from seal_platform.corpus.queries.tables import load_table
from seal_platform.errors import BadInput
from seal_platform.jobs.artifacts import load_array
from seal_platform.jobs.context import JobContext
from seal_platform.projects.models import SiteSettings
from seal_runner.adapters.hub import pinned
from seal_runner.errors import RunError
from seal_runner.suite import Input


@dataclass(frozen=True)
class Embedding:
    """`vectors` has a float32 unit row for each row. `choice` and `description` say what was really used."""

    vectors: np.ndarray
    choice: str
    description: str


def embed(run: ModelRun, choice: str = "", context: JobContext | None = None) -> Embedding:
    """`choice` is one of `embedding_choices(run)`, or blank for the default.

    Pass a job's `context` for progress and to share long work among workers. The job may then be run again from its
    start, so call this before anything costly.
    """
    choice = chosen_embedding(run, choice)
    kind, _, detail = choice.partition(":")
    if kind == "column":
        column = run.version.arrays.filter(kind=RowArray.Kind.EMBEDDING, name=detail)[0]
        return Embedding(unit_rows(np.nan_to_num(load_array(column.artifact))), choice, f"the file's column “{detail}”")
    if kind == TFIDF:
        return _with_tfidf(run.version, "TF-IDF")
    if kind in (ENCODER, TABLE):
        return _with_encoder(run, kind, context)
    vectors = _cached_vectors(_classifier_layer(run, choice), run.version, context)
    return Embedding(vectors, choice, f"{f'layer {detail}' if detail else 'the final hidden layer'} of {run.name}")


def chosen_embedding(run: ModelRun, choice: str) -> str:
    """`choice`, or by default the file's own vectors, else the encoder where it is cheap, and else the word table."""
    if choice := checked_embedding(run, choice):
        return choice
    first = embedding_choices(run)[0][0]
    return TABLE if first == ENCODER and _quicker_vocabulary([run.version]) else first


def embed_together(
    versions: Sequence[DatasetVersion], context: JobContext | None = None, *, by_words: bool = False
) -> list[Embedding]:
    """Embed several versions in one space: the encoder's, or a word table's where the encoder would take long.

    It is TF-IDF if the encoder is missing or `by_words` is set. As with `embed`, a job may be run again from its start.
    """
    description, vocabulary = "TF-IDF", None
    if settings.SEAL_HELPER_MODELS and not by_words and not (vocabulary := _quicker_vocabulary(versions)):
        try:
            name = encoder_name(versions)
            # A job can share out only one version's work, so the largest goes first.
            vectors = {
                version.pk: _cached_vectors(encoder := _encoder(name, version), version, context)
                for version in sorted(versions, key=lambda version: -version.row_count)
            }
            return [Embedding(vectors[version.pk], ENCODER, encoder.model.rsplit("/", 1)[-1]) for version in versions]
        except RunError as error:
            description = fallback_description(error)
    inputs = [load_table(version).inputs for version in versions]
    everything = [one for each in inputs for one in each]
    if vocabulary:
        table = WordTable.learn(everything, vocabulary)
        return [Embedding(table.encode(each), TABLE, describe_table(vocabulary.files.name)) for each in inputs]
    words = TfidfEncoder.fit(everything)
    return [Embedding(words.encode(each), TFIDF, description) for each in inputs]


def is_slow_to_embed(run: ModelRun, choice: str) -> bool:
    """Whether `embed` would have to put many rows through a model first."""
    if choice == ENCODER and settings.SEAL_HELPER_MODELS:
        try:
            computation = _encoder(_encoder_name_of(run), run.version)
        except RunError:
            return False
    elif choice.startswith("layer:"):
        computation = _classifier_layer(run, choice)
    else:
        return False
    return is_long_work(computation, VersionTexts(run.version_id))


def embed_new(run: ModelRun, choice: str, inputs: Sequence[Input]) -> np.ndarray:
    """Place new text in the space that `embed(run, choice)` last gave."""
    choice = chosen_embedding(run, choice)
    if choice.startswith("column:"):
        raise BadInput("New text cannot be placed in an embedding that came with the file. Choose another embedding.")
    if choice == TFIDF or (choice in (ENCODER, TABLE) and not run.encoder):
        return _tfidf_encoder(run.version).encode(inputs)
    model, _, revision = run.encoder.rpartition("@")
    if choice == TABLE:
        return _word_table(run.version, model, revision).encode(inputs)
    computation = Computation("encoder", model, revision) if choice == ENCODER else _classifier_layer(run, choice)
    return unit_rows(computation(inputs)["vectors"])


def _classifier_layer(run: ModelRun, choice: str) -> Computation:
    return Computation.of(run.spec, None if choice == FINAL_LAYER else int(choice.partition(":")[2]))


def encoder_name(versions: Sequence[DatasetVersion]) -> str:
    """The administrator's choice, or else one for the texts' language.

    If any version is English, so is the encoder: a multilingual one would hide that the others are not.
    """
    if chosen := SiteSettings.load().encoder_model:
        return chosen
    samples = (VersionTexts(each.pk).at(sample_rows(each.row_count, LANGUAGE_SAMPLE, 0)) for each in versions)
    names = {encoder_for(sample.inputs) for sample in samples}
    return names.pop() if len(names) == 1 else DEFAULT_ENCODER


def _encoder_name_of(run: ModelRun) -> str:
    """A run that has the English encoder keeps it, so that an update needs no download and embeds nothing again."""
    if run.encoder.startswith(f"{DEFAULT_ENCODER}@"):
        return SiteSettings.load().encoder_model or DEFAULT_ENCODER
    return encoder_name([run.version])


def _encoder(name: str, version: DatasetVersion) -> Computation:
    info = SentenceEncoder(name).info
    return Computation("encoder", info.name, info.revision, tokens=tokens_to_read(VersionTexts(version.pk).lengths))


def _quicker_vocabulary(versions: Sequence[DatasetVersion]) -> Vocabulary | None:
    """What to make a word table from, if the encoder would take long over the texts that it has not read before."""
    texts = [VersionTexts(version.pk) for version in versions]
    if not settings.SEAL_HELPER_MODELS or is_cheap(np.concatenate([each.lengths for each in texts])):
        return None
    name = encoder_name(versions)
    try:
        encoders = [_encoder(name, version) for version in versions]
        unread = [each.lengths[missing_rows(encoder, each)] for encoder, each in zip(encoders, texts, strict=True)]
        return None if is_cheap(np.concatenate(unread)) else Vocabulary(name)
    except RunError:
        # The encoder itself may still run. If it does not, the analysis says why.
        return None


def _with_encoder(run: ModelRun, choice: str, context: JobContext | None) -> Embedding:
    used = ""
    if not settings.SEAL_HELPER_MODELS:
        embedding = _with_tfidf(run.version, "TF-IDF, because SEAL_HELPER_MODELS is off")
    else:
        try:
            encoder = _encoder(_encoder_name_of(run), run.version)
            if choice == TABLE:
                inputs = load_table(run.version).inputs
                vectors = _word_table(run.version, encoder.model, encoder.revision, inputs).encode(inputs)
                embedding = Embedding(vectors, TABLE, describe_table(encoder.model))
            else:
                limit = f", on each text's first {encoder.tokens} tokens" if encoder.tokens < ENCODER_TOKENS else ""
                vectors = _cached_vectors(encoder, run.version, context)
                embedding = Embedding(vectors, ENCODER, encoder.model.rsplit("/", 1)[-1] + limit)
            used = f"{encoder.model}@{encoder.revision}"
        except RunError as error:
            embedding = _with_tfidf(run.version, fallback_description(error))
    run.encoder = used
    ModelRun.objects.filter(pk=run.pk).update(encoder=run.encoder)
    return embedding


def _cached_vectors(computation: Computation, version: DatasetVersion, context: JobContext | None) -> np.ndarray:
    texts = VersionTexts(version.pk)
    if missing_rows(computation, texts):
        if context:
            context.progress(note=computation.activity)
        # Tried here first: a model that cannot be loaded would fail every shard, and leave no way to fall back.
        computation(["A first text."])
    return unit_rows(compute(computation, texts, context).read("vectors"))


def _with_tfidf(version: DatasetVersion, description: str) -> Embedding:
    inputs = load_table(version).inputs
    return Embedding(_tfidf_encoder(version, inputs).encode(inputs), TFIDF, description)


def _tfidf_encoder(version: DatasetVersion, inputs: Sequence[Input] = ()) -> TfidfEncoder:
    return _fitted(TfidfEncoder, version, "", lambda: TfidfEncoder.fit(inputs or load_table(version).inputs))


def _word_table(version: DatasetVersion, model: str, revision: str, inputs: Sequence[Input] = ()) -> TfidfEncoder:
    def learn() -> WordTable:
        return WordTable.learn(inputs or load_table(version).inputs, Vocabulary(pinned(model, revision)))

    return _fitted(WordTable, version, revision, learn)


def _fitted(
    kind: type[TfidfEncoder], version: DatasetVersion, revision: str, fit: Callable[[], TfidfEncoder]
) -> TfidfEncoder:
    if fitted := FittedTfidf.objects.filter(version=version, revision=revision).first():
        return kind.from_arrays(cache.load_arrays(fitted.artifact))
    encoder = fit()
    artifact = cache.save_arrays(version.project, "Word table" if revision else "TF-IDF encoder", encoder.to_arrays())
    try:
        with transaction.atomic():
            FittedTfidf.objects.create(version=version, revision=revision, artifact=artifact)
    except IntegrityError:
        # Another job fitted the same encoder first.
        artifact.delete()
    return encoder
