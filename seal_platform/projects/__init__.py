"""People, projects, roles, label schemas, tokens and the audit log."""
