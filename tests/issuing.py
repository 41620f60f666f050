"""Running `harvestry hosts` in this process."""

import json

from typer.testing import CliRunner

from harvestry.cli import hosts
from tests.curator import PASSWORD


class Operator:
    def __init__(self, data):
        self.data = data

    def __call__(self, *arguments):
        """What it printed. Its refusals are raised."""
        words = [*map(str, arguments), "--data", str(self.data)]
        environment = {"HARVESTRY_ADMIN_PASSWORD": PASSWORD}
        done = CliRunner().invoke(hosts.app, words, env=environment, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    def listed(self, what="secret"):
        return {line["name"]: line[what] for line in json.loads(self("list", "--json"))}

    def folder(self, name):
        return self.data / "hosts" / name
