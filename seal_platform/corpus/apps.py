from django.apps import AppConfig


class CorpusConfig(AppConfig):
    name = "seal_platform.corpus"

    def ready(self) -> None:
        from seal_platform.corpus.actions import indexing, label_changes
        from seal_platform.corpus.actions.deletion import sweep_corpus
        from seal_platform.corpus.events import item_erased
        from seal_platform.corpus.queries.item_uses import holds_items
        from seal_platform.jobs.sweeping import sweeping
        from seal_platform.projects import events

        events.labels_changing.connect(label_changes.carry)
        events.labels_changed.connect(label_changes.follow)
        events.label_uses.connect(label_changes.add_uses)
        sweeping.connect(sweep_corpus)
        sweeping.connect(indexing.sweep_index)
        events.project_deleted.connect(indexing.forget_deleted)
        item_erased.connect(indexing.forget_text)
        events.holds_data.connect(holds_items)
