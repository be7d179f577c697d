"""Queues, answers, agreement and adjudication."""
