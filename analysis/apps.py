from django.apps import AppConfig


class AnalysisConfig(AppConfig):
    name = "analysis"

    def ready(self) -> None:
        from analysis.actions.mislabels import start_reranking
        from analysis.actions.runs import after_import
        from analysis.queries.exports import exported_slices
        from analysis.queries.suggestions import scores_on_items, suggesting_runs
        from seal_platform.corpus import events

        events.version_imported.connect(after_import)
        events.predictions_added.connect(after_import)
        events.selection_reviewed.connect(start_reranking)
        events.slices_for_export.connect(exported_slices)
        events.runs_for_suggestions.connect(suggesting_runs)
        events.scores_for_suggestions.connect(scores_on_items)
