from django.apps import AppConfig


class SuitesConfig(AppConfig):
    name = "suites"

    def ready(self) -> None:
        from analysis import events
        from suites.actions.baselines import note_changed_run

        events.answers_changed.connect(note_changed_run)
