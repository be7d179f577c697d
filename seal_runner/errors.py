"""The runner's one refusal."""


class RunError(Exception):
    """The run cannot be judged. The message names the cause; the command line exits 2."""
