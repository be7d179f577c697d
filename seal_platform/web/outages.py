"""Recognises the faults that are the machine's and not the request's, so that people are told to try again."""

import errno

from django.db import IntegrityError, InterfaceError, OperationalError

DISK_FULL = "The disk is full. Once an administrator has freed some space, try again."


def disk_is_full(error: BaseException) -> bool:
    if isinstance(error, OperationalError):
        return "disk is full" in str(error) or "No space left" in str(error)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def database_is_away(error: BaseException) -> bool:
    """Unreachable, locked for too long, or deadlocked: all of them pass."""
    return isinstance(error, OperationalError | InterfaceError) and not disk_is_full(error)


def refers_to_deleted_row(error: BaseException) -> bool:
    return isinstance(error, IntegrityError) and "foreign key constraint" in str(error).lower()
