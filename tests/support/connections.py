import threading

from django.db import connection


def beside(work):
    """Start it on another connection. The result waits for it, and gives what it returned."""
    outcome = []

    def run():
        try:
            outcome.append(work())
        finally:
            connection.close()

    thread = threading.Thread(target=run)
    thread.start()
    return lambda: thread.join() or outcome[0]
