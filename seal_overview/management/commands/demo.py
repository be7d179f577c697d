from seal_overview.sample.building import start_sample
from seal_platform.management.commands import serve
from seal_platform.projects.models import User


class Command(serve.Command):
    help = "Start the web server and a worker, with the sample project loaded."

    def prepare(self, admin: User) -> str:
        return start_sample(admin).get_absolute_url()
