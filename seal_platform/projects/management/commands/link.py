from argparse import ArgumentParser
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.errors import BadInput, NotFound
from seal_platform.projects.actions import accounts
from seal_platform.projects.actions.fresh_start import start_afresh
from seal_platform.projects.queries.accounts import account_with
from seal_platform.web.links import absolute_url


class Command(SealCommand):
    help = "Print a one-time sign-in link, which also resets a forgotten password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email", nargs="?", help="whose link (default: the first administrator's)")
        add = parser.add_mutually_exclusive_group().add_argument
        add("--revoke", action="store_true", help="revoke the account's sign-in links, and make none")
        add("--afresh", action="store_true", help="first end the account's password, sessions, tokens and links")

    def handle(self, *args: Any, email: str | None, revoke: bool, afresh: bool, **options: Any) -> None:
        if email is None:
            if revoke or afresh:
                raise BadInput("Give the address of the account.")
            self.stdout.write(absolute_url(accounts.sign_in_path(accounts.local_admin())))
            return
        user = account_with(email)
        if user is None:
            raise NotFound(f"No active account has the address {email}. To make one: seal token {email}")
        if revoke:
            self.stdout.write(f"Sign-in links revoked: {accounts.revoke_sign_in_links(accounts.local_admin(), user)}")
        else:
            self.stdout.write(absolute_url(start_afresh(user) if afresh else accounts.password_link_path(user)))
