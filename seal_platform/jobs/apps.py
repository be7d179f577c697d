from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "seal_platform.jobs"

    def ready(self) -> None:
        from seal_platform.jobs.sweeping import after_project_deleted
        from seal_platform.projects.events import project_deleted

        project_deleted.connect(after_project_deleted)
