from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from seal_platform.projects.access import Can
from seal_platform.projects.actions import team
from seal_platform.projects.models import Invitation, Membership, Project, Role
from seal_platform.projects.pages import FORM, POST, PageRequest, page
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


def _invite(request: PageRequest, project: Project, role: str, email: str) -> None:
    if not email:
        link = absolute_url(team.invite(request.user, project, role)[1], request)
        advice = f"Anyone who opens it in the next {team.INVITATION_DAYS} days joins with the role {role}."
        show_once(request, "Invitation link", advice, link)
    elif link := team.add_member(request.user, project, email, role)[1]:
        show_once(request, "Sign-in link", f"Send it to {email}. It works once.", absolute_url(link, request))
    else:
        messages.success(request, f"{email} now has the role {role}.")


@page(Can.VIEW, Project, FORM)
def team_page(request: PageRequest, project: Project) -> HttpResponse:
    form = InviteForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            _invite(request, project, **form.cleaned_data)
            return redirect(request.path)
    invitations = Invitation.valid().filter(project=project).select_related("created_by")
    context = {
        "form": form,
        "members": project.memberships.select_related("user"),
        "roles": Role.choices,
        "invitations": invitations if request.can["MANAGE"] else [],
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
    return redirect("projects:team", membership.project_id)


@page(Can.EDIT, Invitation, POST)
def revoke(request: PageRequest, invitation: Invitation) -> HttpResponse:
    team.revoke_invitation(request.user, invitation)
    return redirect("projects:team", invitation.project_id)


urlpatterns = [
    path("projects/<int:pk>/team/", team_page, name="team"),
    path("members/<int:pk>/", change_role, name="member"),
    path("members/<int:pk>/remove/", remove, name="member-remove"),
    path("invitations/<int:pk>/revoke/", revoke, name="invitation-revoke"),
]
