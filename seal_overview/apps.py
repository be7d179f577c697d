from django.apps import AppConfig


class OverviewConfig(AppConfig):
    name = "seal_overview"

    def ready(self) -> None:
        from seal_overview.actions.report_links import delete_links_quoting
        from seal_platform.corpus.events import item_erasing

        item_erasing.connect(delete_links_quoting)
