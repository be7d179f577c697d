from argparse import ArgumentParser
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.errors import BadInput, NotFound
from seal_platform.projects.actions.accounts import TOKEN_DAYS, account_for, create_token, make_admin
from seal_platform.projects.models import ApiToken, Membership
from seal_platform.projects.queries.accounts import account_warning


class Command(SealCommand):
    help = "Print an API token for an account, creating the account if it is new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--admin", action="store_true", help="make the account an administrator")
        parser.add_argument("--days", type=int, default=TOKEN_DAYS, help="until the token expires (%(default)s)")
        parser.add_argument(
            "--ci", type=int, metavar="PROJECT", help="only pull suites and push builds, in the project with this id"
        )

    def handle(self, *args: Any, email: str, admin: bool, days: int, ci: int | None, **options: Any) -> None:
        if not 1 <= days <= 3650:
            raise BadInput("--days must be between 1 and 3650.")
        if ci is not None:
            if admin:
                raise BadInput("A CI token has no use for --admin. Leave one of them out.")
            self.stdout.write(_ci_token(email, ci, days))
            return
        user, _ = account_for(email)
        if admin:
            if not user.is_admin and (warning := account_warning(user)):
                self.err.print(
                    f"Warning: {warning} To shut others out: seal link {user.email} --afresh", soft_wrap=True
                )
            make_admin(user)
        if not user.is_active:
            raise BadInput(
                f"{user.email} is deactivated. An administrator can reactivate it under Site administration."
            )
        self.stdout.write(create_token(user, "Command line", days=days)[1])


def _ci_token(email: str, project_id: int, days: int) -> str:
    member = Membership.objects.filter(
        project__pk=project_id, user__email=email.strip().lower(), user__is_active=True
    ).first()
    if member is None:
        raise NotFound(f"{email} is not an active member of a project with the id {project_id}.")
    return create_token(member.user, "CI", member.project, days, ApiToken.Scope.CI)[1]
