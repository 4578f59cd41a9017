"""The `whatsig` command."""

import sys
from importlib import import_module

import click

from whatsig import __version__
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

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Wrap long summaries, which click would cut short."""
        commands = filter(None, (self.get_command(ctx, name) for name in self.commands))
        with formatter.section("Commands"):
            formatter.write_dl(
                [(str(each.name), each.get_short_help_str(200)) for each in commands]
            )


app = _Commands(
    "whatsig",
    [click.Command(name) for name in COMMANDS.split()],
    help="What signal is that?",
    context_settings={
        "show_default": True,
        "max_content_width": 100,
        "help_option_names": ["-h", "--help"],
    },
)
click.version_option(__version__)(app)


def main() -> None:
    try:
        sys.exit(app(standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "whatsig"
        print(f"whatsig: {error.format_message()} See `{command} --help`.", file=sys.stderr)
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit("whatsig: stopped")
    except (WhatsigError, OSError) as error:
        sys.exit(f"whatsig: {error}")
    except ModuleNotFoundError as error:
        hint = "install whatsig with its `train` extra, as in pip install '.[train]'"
        sys.exit(f"whatsig: this needs {error.name}; {hint}")
