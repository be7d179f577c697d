from django.apps import AppConfig


class AnalysisConfig(AppConfig):
    name = "analysis"

    def ready(self) -> None:
        from analysis.actions import causes, copies, erasure, label_changes
        from analysis.actions.mislabels import start_reranking
        from analysis.actions.runs import after_new_version, before_dataset_deleted, run_arrays
        from analysis.queries.exports import exported_slices
        from analysis.queries.row_predictions import run_names, run_predictions
        from analysis.queries.suggestions import scores_on_items, suggesting_runs
        from seal_platform.corpus import events
        from seal_platform.projects.events import label_uses, labels_changed, labels_changing

        events.version_imported.connect(after_new_version)
        events.version_imported.connect(causes.after_import)
        events.dataset_deleting.connect(before_dataset_deleted)
        events.dataset_deleting.connect(erasure.forget_previews)
        events.item_erasing.connect(erasure.drop_copies)
        events.item_erased.connect(erasure.analyse_again)
        events.role_changed.connect(causes.after_role_change)
        events.version_imported.connect(copies.after_change)
        events.role_changed.connect(copies.after_change)
        events.training_changed.connect(copies.keep_searches_current)
        events.predictions_added.connect(run_arrays)
        events.selection_reviewed.connect(start_reranking)
        events.slices_for_export.connect(exported_slices)
        events.runs_for_suggestions.connect(suggesting_runs)
        events.scores_for_suggestions.connect(scores_on_items)
        labels_changing.connect(label_changes.carry)
        labels_changed.connect(label_changes.follow)
        label_uses.connect(label_changes.add_uses)
        events.runs_of_version.connect(run_names)
        events.predictions_of_run.connect(run_predictions)
