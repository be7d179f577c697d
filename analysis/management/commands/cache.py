from argparse import ArgumentParser
from typing import Any

from django.template.defaultfilters import filesizeformat

from analysis.actions import answer_cache, cache
from seal_platform.commands import SealCommand


class Command(SealCommand):
    help = "Show the size of the cache of model outputs and embeddings, or clear it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--clear", action="store_true", help="finished runs and analyses keep their results")
        self.add_json_flag(parser)

    def handle(self, **options: Any) -> None:
        size = cache.size() + answer_cache.size()
        if options["clear"]:
            cache.clear()
            answer_cache.clear()
        if options["json"]:
            self.print_json({"bytes": size, "cleared": options["clear"]})
        else:
            self.out.print(f"{'Freed' if options['clear'] else 'The cache holds'} {filesizeformat(size)}.")
