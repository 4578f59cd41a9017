"""The `whatsig` command."""

import sys
from importlib import import_module

import click

from whatsig.errors import WhatsigError

COMMANDS = "identify listen serve modes learn predict init stage check images submit promote"
"""In the order of `--help`. Each stands in the module of its name, but for those in `MODULES`."""
MODULES = {"check": "stage"}


class _Commands(click.Group):
    """Imports only the command that is run, since start-up counts."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands:
            return None
        return getattr(import_module(f"whatsig.cli.{MODULES.get(cmd_name, cmd_name)}"), cmd_name)


app = _Commands(
    "whatsig",
    [click.Command(name) for name in COMMANDS.split()],
    help="What signal is that?",
    context_settings={"show_default": True, "max_content_width": 100},
)


def main() -> None:
    try:
        app()
    except (WhatsigError, OSError) as error:
        sys.exit(f"whatsig: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"whatsig: this needs {error.name}; install whatsig with its `train` extra")
