#!/usr/bin/env python
"""The `seal` command under Django's usual name."""

from seal_platform.cli import main

if __name__ == "__main__":
    main()
