from django.apps import AppConfig


class SuitesConfig(AppConfig):
    name = "suites"

    def ready(self) -> None:
        from analysis import events
        from seal_platform.projects.events import label_uses, labels_changing
        from suites.actions import label_changes
        from suites.actions.baselines import note_changed_run

        events.answers_changed.connect(note_changed_run)
        labels_changing.connect(label_changes.carry)
        label_uses.connect(label_changes.add_uses)
