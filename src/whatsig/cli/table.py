"""Tables and users' text in the terminal."""

from collections.abc import Collection, Iterable, Sequence


def printable(text: str) -> str:
    """Keep control characters in a file's name or a label from acting on the terminal."""
    return text if text.isprintable() else ascii(text)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[str] = ()
) -> None:
    """Print cells as plain text, never as markup, and never cut short."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(
            header,
            justify="right" if header in right else "left",
            overflow="fold",
            no_wrap=header != headers[-1],
        )
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)
