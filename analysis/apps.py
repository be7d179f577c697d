from django.apps import AppConfig


class AnalysisConfig(AppConfig):
    name = "analysis"

    def ready(self) -> None:
        from analysis.actions.mislabels import start_reranking
        from seal_platform.corpus import events

        events.selection_reviewed.connect(start_reranking)
