"""The work that deleting a queue would destroy."""

from annotations.models.queues import Queue
from annotations.models.tasks import Remark, Rewording, Task


def why_it_stays(queue: Queue) -> str:
    """The reason not to delete the queue, or "" if nobody has worked in it. Imported answers are in their file."""
    work = {
        "answered items": queue.answers.filter(user__isnull=False),
        "edited or added sentences": Rewording.objects.filter(task__queue=queue),
        "kept or dropped sentences": queue.tasks.filter(state__in=[Task.State.KEPT, Task.State.DROPPED]),
        "discussed items": Remark.objects.filter(task__queue=queue),
        "settled items": queue.tasks.exclude(decided_at=None),
    }
    done = next((name for name, rows in work.items() if rows.exists()), None)
    if done is None:
        return ""
    advice = {Queue.State.FIRST_PASS.value: " Finish its first pass, and then close it.", Queue.State.CLOSED.value: ""}
    return f"People have worked in this queue: they {done}. So it stays.{advice.get(queue.state, ' Close it instead.')}"
