from django.apps import AppConfig


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        from annotations.actions.ordering import start_reordering
        from annotations.actions.past_work import after_import
        from annotations.queries.exports import answers_by_item, exported_queue
        from seal_platform.corpus import events

        events.version_imported.connect(after_import)
        events.selection_reranked.connect(start_reordering)
        events.answers_for_export.connect(answers_by_item)
        events.queue_for_export.connect(exported_queue)
