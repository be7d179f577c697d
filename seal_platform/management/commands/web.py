from argparse import ArgumentParser
from typing import Any

from seal_platform.commands import SealCommand
from seal_platform.server import add_address_arguments, listening
from seal_platform.web.links import absolute_url


class Command(SealCommand):
    help = "Start the web server alone. Jobs need `seal worker`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address_arguments(parser)

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        with listening(host, port) as server:
            self.stdout.write(f"SEAL is running at {absolute_url('/')}")
            self.stdout.flush()
            server.run()
