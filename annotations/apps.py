from django.apps import AppConfig


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        from annotations.actions import erasure, label_changes, splits
        from annotations.actions.deletion import sweep_queues
        from annotations.actions.gold import accept_agreed
        from annotations.actions.grid_queues import grid_url
        from annotations.actions.leases import release_all
        from annotations.actions.ordering import start_reordering
        from annotations.actions.past_work import after_import, before_dataset_deleted
        from annotations.queries.disputes import disputed_item_ids
        from annotations.queries.exports import answers_by_item, exported_queue, missing_gold
        from annotations.queries.finished import waiting_answers
        from annotations.queries.mix_ups import team_answers
        from annotations.queries.queues import names_by_landing
        from annotations.queries.votes import votes_on
        from seal_platform.corpus import events
        from seal_platform.jobs.sweeping import sweeping
        from seal_platform.projects.events import (
            label_uses,
            labeller_left,
            labels_changed,
            labels_changing,
            labels_locking,
            queue_names_by_landing,
        )

        events.version_imported.connect(after_import)
        events.selection_reranked.connect(start_reordering)
        events.grid_for_selection.connect(grid_url)
        events.answers_for_export.connect(answers_by_item)
        events.disputed_items.connect(disputed_item_ids)
        events.queue_for_export.connect(exported_queue)
        events.waiting_answers.connect(waiting_answers)
        events.accept_agreed_answers.connect(accept_agreed)
        events.team_answers.connect(team_answers)
        events.votes_on_items.connect(votes_on)
        labeller_left.connect(release_all)
        events.missing_gold_for_export.connect(missing_gold)
        queue_names_by_landing.connect(names_by_landing)
        events.version_imported.connect(splits.after_import)
        events.decided_directly.connect(splits.follow_decisions)
        labels_locking.connect(label_changes.lock_tasks)
        labels_changing.connect(label_changes.carry)
        labels_changed.connect(splits.follow)
        label_uses.connect(label_changes.add_uses)
        events.dataset_deleting.connect(before_dataset_deleted)
        sweeping.connect(sweep_queues)
        events.answers_on_item.connect(erasure.count_answers)
        events.quotations_forgotten.connect(erasure.drop_from_answers)
        events.item_locking.connect(erasure.lock_tasks)
        events.item_erased.connect(erasure.delete_tasks)
