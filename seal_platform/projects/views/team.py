from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.projects.access import Can, require
from seal_platform.projects.actions import team
from seal_platform.projects.actions.accounts import revoke_sign_in_links
from seal_platform.projects.models import Invitation, Membership, Project, Role, User
from seal_platform.projects.pages import FORM, POST, PageRequest, page
from seal_platform.projects.queries.accounts import account_warning, account_with, members_of, why_not_afresh
from seal_platform.projects.queries.invitations import open_invitations
from seal_platform.web.forms import ChoiceCards, posted, refusals_shown_on
from seal_platform.web.links import absolute_url
from seal_platform.web.show_once import show_once, take_secret


class InviteForm(forms.Form):
    role = forms.ChoiceField(
        choices=[
            (Role.ANNOTATOR, "Annotator\nLabels in their queues, and sees nothing else."),
            (Role.REVIEWER, "Reviewer\nAlso imports, runs models, decides gold labels and builds suites."),
            (Role.VIEWER, "Viewer\nReads everything and changes nothing."),
            (Role.OWNER, "Owner\nDoes everything, and manages the team."),
        ],
        initial=Role.ANNOTATOR,
        widget=ChoiceCards,
    )
    email = forms.EmailField(required=False, help_text="No mail is sent. For a new account, you get a link to pass on.")
    # The answer to `_question`.
    account = forms.ChoiceField(choices=[("keep", "Keep"), ("afresh", "Start afresh")], required=False)


def _question(request: PageRequest, project: Project, role: str, email: str) -> HttpResponse | None:
    """The page that asks first, if the address is a member's or someone else may hold its account."""
    require(request.user, project, Can.MANAGE)
    if (person := account_with(email)) is None:
        return None
    membership, warning = project.memberships.filter(user=person).first(), account_warning(person, request.user)
    if membership is None and not warning:
        return None
    context = {
        "person": person,
        "role": role,
        "membership": membership,
        "warning": warning,
        "why_not_afresh": why_not_afresh(request.user, person),
    }
    return render(request, "projects/add_member.html", context)


def _invite(request: PageRequest, project: Project, role: str, email: str, account: team.AccountChoice) -> None:
    if not email:
        link = absolute_url(team.invite(request.user, project, role)[1], request)
        advice = f"Anyone who opens it in the next {team.INVITATION_DAYS} days joins with the role {role}."
        show_once(request, "Invitation link", advice, link)
    elif link := team.add_member(request.user, project, email, role, account)[1]:
        show_once(request, "Sign-in link", f"Send it to {email}. It works once.", absolute_url(link, request))
    else:
        messages.success(request, f"{email} now has the role {role}.")


@page(Can.VIEW, Project, FORM)
def team_page(request: PageRequest, project: Project) -> HttpResponse:
    form = InviteForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            role, email, account = (form.cleaned_data[name] for name in ("role", "email", "account"))
            if email and not account and (question := _question(request, project, role, email)):
                return question
            _invite(request, project, role, email, account)
            return redirect(request.path if email.lower() != request.user.email else project)
    context = {
        "form": form,
        "members": members_of(project),
        "roles": Role.choices,
        "invitations": open_invitations(project) if request.can["MANAGE"] else [],
        "secret": take_secret(request),
    }
    return render(request, "projects/team.html", context)


@page(Can.MANAGE, Membership, POST)
def change_role(request: PageRequest, membership: Membership) -> HttpResponse:
    team.change_role(request.user, membership, request.POST.get("role", ""))
    messages.success(request, f"{membership.user} now has the role {membership.role}.")
    return redirect("projects:team" if membership.user != request.user else "seal_overview:home", membership.project_id)


@page(Can.MANAGE, Membership, POST)
def remove(request: PageRequest, membership: Membership) -> HttpResponse:
    team.remove_member(request.user, membership)
    if membership.user == request.user:
        return redirect("projects:list")
    messages.success(request, f"Removed {membership.user}.")
    _warn_of_ways_back(request, membership.project, membership.user)
    return redirect("projects:team", membership.project_id)


def _warn_of_ways_back(request: PageRequest, project: Project, person: User) -> None:
    if open_invitations(project):
        messages.warning(
            request,
            f"The open invitation links refuse {person.email}, but not another address. Revoke any that they hold.",
        )
    made = project.memberships.filter(user__made_by=person, user__claim=User.Claim.ADDED)
    if addresses := ", ".join(made.values_list("user__email", flat=True)):
        messages.warning(request, f"{person} made these members’ accounts, and may be able to open them: {addresses}.")


@page(Can.MANAGE, Membership, POST)
def revoke_links(request: PageRequest, membership: Membership) -> HttpResponse:
    revoke_sign_in_links(request.user, membership.user, membership.project)
    messages.success(request, f"Revoked the sign-in link. For a new one, add {membership.user.email} again.")
    return redirect("projects:team", membership.project_id)


@page(Can.EDIT, Invitation, POST)
def revoke(request: PageRequest, invitation: Invitation) -> HttpResponse:
    team.revoke_invitation(request.user, invitation)
    return redirect("projects:team", invitation.project_id)


urlpatterns = [
    path("projects/<int:pk>/team/", team_page, name="team"),
    path("members/<int:pk>/", change_role, name="member"),
    path("members/<int:pk>/remove/", remove, name="member-remove"),
    path("members/<int:pk>/revoke-links/", revoke_links, name="member-revoke-links"),
    path("invitations/<int:pk>/revoke/", revoke, name="invitation-revoke"),
]
