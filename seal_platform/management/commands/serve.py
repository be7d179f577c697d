from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from seal_platform.commands import SealCommand
from seal_platform.jobs.worker import running_worker
from seal_platform.projects.actions.accounts import local_admin, sign_in_path
from seal_platform.projects.models import User
from seal_platform.server import add_address_arguments, listening
from seal_platform.web.links import absolute_url


class Command(SealCommand):
    help = "Start the web server and a worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address_arguments(parser)

    def prepare(self, admin: User) -> str:
        """Make the site ready, and return where the sign-in link should lead."""
        return ""

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        with listening(host, port) as server:
            admin = local_admin()
            landing = self.prepare(admin)
            with running_worker():
                self.stdout.write(f"SEAL is running at {absolute_url('/')} with its data in {settings.SEAL_HOME}")
                # Once there is a password, a link in a service's log would only be a second way in.
                if landing or not admin.has_usable_password():
                    link = absolute_url(sign_in_path(admin, landing))
                    self.stdout.write(f"Sign in with this one-time link:\n\n  {link}\n\n")
                self.stdout.write("Press Ctrl-C to stop.")
                self.stdout.flush()
                server.run()
