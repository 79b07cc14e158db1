"""The manual's examples work.

A `python` block is run, or saved if its first line names a file. A `console` block is a transcript: its commands are
run, and print the lines that it shows, where ... stands for anything. An `output` block shows more lines of the
command that "keeps running". A `sh` block needs the reader's own files or camera, so it is only parsed.
"""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from posewords.app.cli import posewords
from posewords.stream import Rehearsal

ROOT = Path(__file__).parents[1]
POSEWORDS = [sys.executable, "-m", "posewords.app"]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "replay_data" / "README.md"]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(*kinds):
    found = [page for page in PAGES if any(kind in kinds for kind, _ in blocks(page))]
    return pytest.mark.parametrize("page", found, ids=[page.stem for page in found])


def parse(words):
    """The command that a line names. Raises for an unknown command or option."""
    command, context = posewords, click.Context(posewords)
    while isinstance(command, click.Group):
        _, command, words = command.resolve_command(context, words)
    command.make_parser(click.Context(command)).parse_args(list(words))
    return command


def expect(shown, printed):
    """Each shown line is printed, in order."""
    printed = iter(printed)
    for line in shown:
        pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
        assert any(re.fullmatch(pattern, each.strip()) for each in printed), f"not printed: {line}"


class Reader(ExitStack):
    """Follows one page. Services take free ports, so that none of the developer's own is touched."""

    port = running = None

    def console(self, block):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            line, *shown = step.splitlines()
            words = self._words(line)
            if "keeps running" in line:
                self._start(words, shown)
            elif words[: len(POSEWORDS)] == POSEWORDS and "demo" not in words:  # a process would take a second
                done = CliRunner().invoke(posewords, words[len(POSEWORDS) :], catch_exceptions=False)
                assert done.exit_code == 0, done.output
                expect(shown, done.output.splitlines())
            else:
                done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
                assert done.returncode == 0, done.stdout
                expect(shown, done.stdout.splitlines())

    def output(self, block):
        expect(block.splitlines(), self.running.stdout)

    def python(self, block):
        if named := re.match(r"# (\w+\.py)\n", block):
            Path(named[1]).write_text(block.replace("Client(", f"Client({self.port}, "), encoding="utf-8")
        else:
            scope = {
                "__name__": "example",
                "__file__": str(ROOT / "tests/stream/rehearsing/shown.py"),
                "attach": self._client,
            }
            exec(block.replace("Client(", "attach("), scope)

    def _client(self, **options):
        rehearsal = self.enter_context(Rehearsal(topics=()))
        client = rehearsal.client(**options)
        rehearsal.start("replay_data/one_person.csv")
        return client

    def _words(self, line):
        program, *words = shlex.split(line, comments=True)
        if program == "python":
            return [sys.executable, *words]
        assert program == "posewords"
        command = parse(words)
        if command.name in ("serve", "demo"):
            words += ["--port", "0"]
        elif "--model" not in words and any(option.name == "port" for option in command.params):
            words += ["--port", str(self.port)]
        return [*POSEWORDS, *words]

    def _start(self, words, shown):
        self.running = self.enter_context(
            subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        )
        self.callback(self.running.terminate)
        expect(shown, map(self._note_port, self.running.stdout))

    def _note_port(self, line):
        if serving := re.match(r"Serving on \S+:(\d+)", line):
            self.port = int(serving[1])
        return line


@pages_with("python", "console")
def test_a_pages_examples_run_and_print_what_it_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "replay_data", tmp_path / "replay_data")
    monkeypatch.chdir(tmp_path)
    with Reader() as reader:
        for kind, block in blocks(page):
            if kind in ("python", "console", "output"):
                getattr(reader, kind)(block)


@pytest.mark.parametrize("page", PAGES, ids=[page.stem for page in PAGES])
def test_commands_and_options_exist_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for kind, block in blocks(page):
        for line in re.findall(r"^posewords ([^|>\n]*)", block, re.MULTILINE) if kind == "sh" else ():
            assert parse(shlex.split(line, comments=True))
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], file


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)[#)]", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert set(listed) == {page.name for page in ROOT.glob("docs/*.md")}


def test_a_wrong_example_would_be_noticed():
    with pytest.raises(click.NoSuchOption):
        parse(["serve", "--modle", "home.posewords"])
    with pytest.raises(AssertionError, match="not printed: two"):
        expect(["three ...", "two"], ["one", "two", "three and more"])
