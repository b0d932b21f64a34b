"""Follows README.md, and every link in it and in the manual."""

import re
import shlex
import shutil
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote, urlsplit

import openpyxl
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from tests.tts_graph.test_docs import blocks
from tts_graph.cli.app import app
from tts_graph.dsl.catalog import bundled_strategies
from tts_graph.server.listening import Server

ROOT = Path(__file__).parents[2]
README = "../README.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("chart.png", "photo.jpg"):
        shutil.copy(files("tts_graph.cli") / "example.png", name)
    workbook = openpyxl.Workbook()
    workbook.active.append(["image", "question", "answer"])
    workbook.active.append(["photo.jpg", "Which letter is it?", "C"])
    workbook.save("questions.xlsx")


def test_the_yaml_is_the_file_that_it_names():
    (shown,) = blocks(README, "yaml")
    assert YAML().load(shown) == YAML().load(ROOT / shown.split()[1])


def test_the_python_runs(own_files, loaded, capsys):
    exec("\n".join(blocks(README, "python")), {})
    assert capsys.readouterr().out.startswith("C {'calls': 4,")


def test_the_commands_run_in_order(own_files, loaded, monkeypatch):
    monkeypatch.setattr(Server, "run", lambda server, sockets: None)
    for line in re.findall(r"^tts-graph (.*)", "".join(blocks(README, "sh")), re.MULTILINE):
        words = shlex.split(line, comments=True)
        loaded.clear()
        result = CliRunner().invoke(app, [*words, "--port=0"] if words[0] == "serve" else words)
        assert result.exit_code == 0, result.output
    assert Path("runs/first/report.html").is_file()


def test_the_count_of_strategies_is_current():
    count = sum(path.parent.name != "nodes" for path in bundled_strategies().values())
    assert f"the {count} bundled" in PAGES[0].read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    target = page.parent / unquote(link.path) if link.path else page
    return target.exists() and (not link.fragment or link.fragment in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_to_a_file_and_a_heading(page):
    links = map(urlsplit, re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))))
    broken = [link for link in links if not (link.scheme or leads_somewhere(page, link))]
    assert [link.geturl() for link in broken] == []


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in prose(PAGES[0])] == []
