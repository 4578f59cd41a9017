"""What the manual names exists: pages, headings, commands, options, scripts and Python names."""

import pkgutil
import re
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from whatsig.cli.main import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OPTION = r"(?<![\w-])--[a-z][\w-]*"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def code(page):
    """Return each line of code, in a block or in a sentence."""
    pieces = [each.content for each in tokens(page) if each.type in ("fence", "code_inline")]
    return "\n".join(pieces).replace("\\\n", " ")


def links(page):
    targets = [each.attrs.get("href") or each.attrs.get("src") for each in tokens(page)]
    return [each.partition("#")[::2] for each in targets if each and "://" not in each]


def anchors(page):
    """As GitHub makes them."""
    every = tokens(page)
    titles = [every[n + 1].content for n, each in enumerate(every) if each.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def options(name):
    params = app.get_command(None, name).params
    return {"--help", *(word for each in params for word in (*each.opts, *each.secondary_opts))}


@each_page
def test_links_lead_somewhere(page):
    def leads(path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not leads(*link)] == []


def test_the_readme_lists_every_page():
    listed = {ROOT / path for path, _ in links(ROOT / "README.md")}
    assert [page.name for page in PAGES[1:] if page not in listed] == []


@each_page
def test_commands_have_the_options_shown(page):
    for name, rest in re.findall(
        r"(?m)(?:^|[$|&;] |-m |=\S+ )whatsig ([a-z]+)(?! at )(.*)", code(page)
    ):
        assert name in app.commands
        own = re.split(r" [|&#]", rest)[0]
        assert set(re.findall(OPTION, own)) <= options(name), f"whatsig {name}{own}"


def test_the_options_in_the_manuals_tables_exist_and_none_is_left_out():
    real = {option for name in app.commands for option in options(name) if option[:2] == "--"}
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    cells = re.findall(r"(?m)^\| (`--[^|]*)", manual)
    assert set(re.findall(OPTION, " ".join(cells))) - real == set()
    assert real - {"--help", "--cache"} - set(re.findall(OPTION, manual)) == set()


@each_page
def test_scripts_and_make_targets_exist(page):
    for script, rest in re.findall(r"(benchmarks/\w+\.py)([^#\n]*)", code(page)):
        source = (ROOT / script).read_text()
        assert [each for each in re.findall(OPTION, rest) if f'"{each}"' not in source] == []
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    assert set(re.findall(r"(?m)^make ([\w-]+)", code(page))) <= set(targets)


@each_page
def test_python_names_can_be_imported(page):
    text = code(page)
    for module, names in re.findall(r"from (whatsig[\w.]*) import (.*)", text):
        text += "".join(f"\n{module}.{name}" for name in names.split(", "))
    for name in set(re.findall(r"(?m)^whatsig(?:\.\w+)+", text)):
        assert pkgutil.resolve_name(name) is not None
