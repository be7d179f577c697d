"""Where a model runs: on the device that ``SEAL_DEVICE`` names, else on a GPU that works, else on the CPU."""

from __future__ import annotations

import os

from seal_runner.errors import RunError


def working_device() -> str:
    import torch

    asked = os.environ.get("SEAL_DEVICE", "").strip().lower()
    device = asked or ("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")
    try:
        # Some virtual machines report a GPU on which nothing can be allocated.
        torch.ones(256, 256, device=device).square().sum().item()
    except (RuntimeError, AssertionError, ImportError) as error:
        if not asked:
            return "cpu"
        reason = str(error).partition("\n")[0]
        raise RunError(
            f"SEAL_DEVICE is “{asked}”, which cannot be used: {reason}. Set it to cpu, or unset it."
        ) from error
    return device
