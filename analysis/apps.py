from django.apps import AppConfig


class AnalysisConfig(AppConfig):
    name = "analysis"

    def ready(self) -> None:
        from analysis.actions.mislabels import start_reranking
        from analysis.actions.runs import after_import
        from analysis.queries.exports import exported_slices
        from seal_platform.corpus import events

        events.version_imported.connect(after_import)
        events.predictions_added.connect(after_import)
        events.selection_reviewed.connect(start_reranking)
        events.slices_for_export.connect(exported_slices)
