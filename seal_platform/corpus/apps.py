from django.apps import AppConfig


class CorpusConfig(AppConfig):
    name = "seal_platform.corpus"

    def ready(self) -> None:
        from seal_platform.corpus.actions import label_changes
        from seal_platform.corpus.actions.deletion import sweep_corpus
        from seal_platform.corpus.queries.item_uses import holds_items
        from seal_platform.jobs.sweeping import sweeping
        from seal_platform.projects import events

        events.labels_changing.connect(label_changes.carry)
        events.labels_changed.connect(label_changes.follow)
        events.label_uses.connect(label_changes.add_uses)
        sweeping.connect(sweep_corpus)
        events.holds_data.connect(holds_items)
