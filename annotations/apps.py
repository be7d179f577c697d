from django.apps import AppConfig


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        from annotations.actions.ordering import start_reordering
        from seal_platform.corpus import events

        events.selection_reranked.connect(start_reordering)
