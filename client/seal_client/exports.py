"""A dataset's exports, as tables."""

from __future__ import annotations

import json
from typing import Any

from seal_client.sites import Site
from seal_client.tables import Table, data_frame


def exported(site: Site, dataset_id: int, content: str, **filters: Any) -> Table:
    query = {**filters, "content": content, "format": "jsonl"}
    lines = site.api.send("GET", f"datasets/{dataset_id}/export/", query=query).content.splitlines()
    records = [json.loads(line) for line in lines]
    columns = list(dict.fromkeys(column for record in records for column in record))
    return data_frame(records, columns or ("text", "label")) if site.dataframes else records
