"""Erasing a text, such as personal data, with all that people said about it.

Its rows stay as blanks, since predictions and findings name rows by their numbers.
"""

import secrets
from dataclasses import asdict, replace

from django.db import connection

from seal_platform.corpus.actions.gold import Ruling, lock_items, record_decisions
from seal_platform.corpus.actions.selections import forget_quotations_of, request_rerank
from seal_platform.corpus.events import item_erased, item_erasing, item_locking
from seal_platform.corpus.models.items import ERASED, ERASED_KEY, GoldStatus, Item
from seal_platform.corpus.queries.erasure import Erasure, erasure_of
from seal_platform.corpus.selection_details import RERANKED
from seal_platform.deleting import persistently
from seal_platform.errors import Conflict
from seal_platform.projects.access import Can, require
from seal_platform.projects.actions.events import record
from seal_platform.projects.models import User

ALREADY_ERASED = "This text has been erased already."


def erase_item(user: User, item: Item) -> Erasure:
    """The copies go first and the text last, so that an erasure which was interrupted can be asked for again."""
    require(user, item.project, Can.MANAGE)
    if item.is_erased:
        raise Conflict(ALREADY_ERASED)
    erasure = erasure_of(item)
    # Or the words would stay in SQLite's files until their pages happened to be used again.
    _on_sqlite("PRAGMA secure_delete = ON")
    item_erasing.send(item, user)
    forget_quotations_of(lambda pk: pk == item.pk, item.project.selections.all())
    persistently(lambda: _erase(user, item, erasure))
    _empty_sqlites_log()
    item.refresh_from_db()
    return erasure


def _erase(user: User, item: Item, erasure: Erasure) -> None:
    project = item.project
    item_locking.send(item)
    lock_items(project, [item.pk])
    # Under another key, the same text in a later file becomes a new item, and no cache answers for this one.
    blank = {"key": ERASED_KEY + secrets.token_hex(8), "text": ERASED, "text_pair": item.text_pair and ERASED}
    if not Item.objects.filter(pk=item.pk, key=item.key).update(**blank):
        raise Conflict(ALREADY_ERASED)
    for version, id_column in set(item.rows.values_list("version", "version__reading__id_column")):
        rows = item.rows.filter(version=version)
        for pk, cells in rows.values_list("pk", "metadata"):
            # A file of predictions is joined by the id.
            rows.filter(pk=pk).update(metadata={name: cell for name, cell in cells.items() if name == id_column})
    item.imported_answers.all().delete()
    item.decisions.all().delete()
    for entry in item.selection_entries.all():
        entry.reason, entry.details = "", replace(entry.info, sentences=None, words=None, similar=None).to_json()
        entry.save(update_fields=["reason", "details"])
    record_decisions(user, project, [Ruling(item.pk, GoldStatus.EXCLUDED, reason="The text was erased")])
    item_erased.send(item, user)
    for selection in project.selections.filter(RERANKED, entries__item=item):
        request_rerank(selection)
    summary = f"erased the text of item {item.pk}. {erasure.frozen_note}".strip()
    record(project, user, "item.erased", summary, item=item.pk, frozen=[asdict(each) for each in erasure.frozen])


def _on_sqlite(statement: str) -> None:
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute(statement)


def _empty_sqlites_log() -> None:
    """It holds up writers while it waits for readers, so it gives up soon. Later writes then overwrite the log."""
    _on_sqlite("PRAGMA busy_timeout = 300")
    try:
        _on_sqlite("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        _on_sqlite(f"PRAGMA busy_timeout = {1000 * connection.settings_dict['OPTIONS'].get('timeout', 0)}")
