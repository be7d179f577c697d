from argparse import ArgumentParser
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.errors import BadInput
from seal_platform.projects.actions.accounts import TOKEN_DAYS, account_for, create_token, make_admin


class Command(SealCommand):
    help = "Print an API token for an account, creating the account if it is new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--admin", action="store_true", help="make the account an administrator")
        parser.add_argument("--days", type=int, default=TOKEN_DAYS, help="until the token expires (%(default)s)")

    def handle(self, *args: Any, email: str, admin: bool, days: int, **options: Any) -> None:
        if not 1 <= days <= 3650:
            raise BadInput("--days must be between 1 and 3650.")
        user, _ = account_for(email)
        if admin:
            make_admin(user)
        if not user.is_active:
            raise BadInput(
                f"{user.email} is deactivated. An administrator can reactivate it under Site administration."
            )
        self.stdout.write(create_token(user, "Command line", days=days)[1])
