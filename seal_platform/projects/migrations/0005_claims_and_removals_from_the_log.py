"""Reads from the audit log who made each account and who was removed, and ends the credentials that outlived that."""

from datetime import timedelta

from django.db import migrations
from django.db.models import Q
from django.utils import timezone

# An account, its event and its first link are written by one request.
SAME_REQUEST = timedelta(seconds=5)


def find_makers(apps, schema_editor):
    User, Event, Invitation, SignInLink = (
        apps.get_model("projects", name) for name in ("User", "Event", "Invitation", "SignInLink")
    )
    verified = apps.get_model("socialaccount", "SocialAccount").objects.values("user")
    for user in list(User.objects.exclude(pk__in=verified)):
        at_once = Q(created_at__range=(user.created_at, user.created_at + SAME_REQUEST))
        events = Event.objects.filter(at_once).order_by("pk")
        links = SignInLink.objects.filter(at_once, user=user, landing="/account/")
        if joined := events.filter(verb="member.joined", actor=user).first():
            invitations = Invitation.objects.filter(project=joined.project_id, uses__gt=0, created_at__lte=user.created_at)
            makers = set(invitations.values_list("created_by", flat=True))
            user.claim, user.made_by_id = "joined", makers.pop() if len(makers) == 1 else None
        elif links.exists():
            # The event is gone if its project was deleted.
            added = events.filter(verb="member.added", summary__startswith=f"added {user.email} as ").first()
            user.claim, user.made_by_id = "added", added and added.actor_id
            if added:
                links.update(created_by=added.actor_id, project=added.project_id)
        user.save(update_fields=["claim", "made_by"])


def end_what_was_outlived(apps, schema_editor):
    User, Event, Invitation, SignInLink, ApiToken, Removal = (
        apps.get_model("projects", name) for name in ("User", "Event", "Invitation", "SignInLink", "ApiToken", "Removal")
    )

    def revoke(kind, **which):
        kind.objects.filter(revoked_at=None, **which).update(revoked_at=timezone.now())

    for event in list(Event.objects.filter(verb="member.removed").order_by("pk")):
        if user := User.objects.filter(email=event.summary.removeprefix("removed ")).first():
            where = {"project_id": event.project_id, "user": user}
            Removal.objects.update_or_create(**where, defaults={"removed_at": event.created_at})
            revoke(SignInLink, project=event.project_id, created_by=user, created_at__lt=event.created_at)
            # Someone who was added again may have a token that CI uses today.
            if not user.memberships.filter(project=event.project_id).exists():
                revoke(ApiToken, **where)
    for event in list(Event.objects.filter(verb="password.set")):
        revoke(SignInLink, user=event.actor_id, created_at__lt=event.created_at)
    for kind in (ApiToken, SignInLink):
        revoke(kind, user__is_active=False)
    for kind in (Invitation, SignInLink):
        revoke(kind, created_by__is_active=False)
    User.objects.filter(is_active=False).update(session_number=1)


class Migration(migrations.Migration):
    dependencies = [("projects", "0004_claims_scopes_and_removals"), ("socialaccount", "0001_initial")]

    operations = [
        migrations.RunPython(find_makers, migrations.RunPython.noop),
        migrations.RunPython(end_what_was_outlived, migrations.RunPython.noop),
    ]
