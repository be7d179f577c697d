from django.apps import AppConfig


class SuitesConfig(AppConfig):
    name = "suites"

    def ready(self) -> None:
        from analysis import events
        from seal_platform.corpus import events as corpus
        from seal_platform.projects.events import label_uses, labels_changing
        from suites.actions import erasure, label_changes, training
        from suites.actions.baselines import note_changed_run
        from suites.queries.tested_texts import suite_fingerprints

        events.answers_changed.connect(note_changed_run)
        corpus.suite_fingerprints.connect(suite_fingerprints)
        corpus.training_changed.connect(training.start_marking)
        labels_changing.connect(label_changes.carry)
        label_uses.connect(label_changes.add_uses)
        corpus.frozen_copies.connect(erasure.frozen_copies)
        corpus.dataset_deleting.connect(erasure.forget_previews)
        corpus.item_erasing.connect(erasure.delete_cases)
