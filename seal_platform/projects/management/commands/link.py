from argparse import ArgumentParser
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.errors import NotFound
from seal_platform.projects.actions.accounts import local_admin, password_link_path, sign_in_path
from seal_platform.projects.models import User
from seal_platform.web.links import absolute_url


class Command(SealCommand):
    help = "Print a one-time sign-in link, which also resets a forgotten password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email", nargs="?", help="whose link (default: the first administrator's)")

    def handle(self, *args: Any, email: str | None, **options: Any) -> None:
        if email is None:
            self.stdout.write(absolute_url(sign_in_path(local_admin())))
            return
        user = User.objects.filter(email=email.strip().lower(), is_active=True).first()
        if user is None:
            raise NotFound(f"No active account has the address {email}. To make one: seal token {email}")
        self.stdout.write(absolute_url(password_link_path(user)))
