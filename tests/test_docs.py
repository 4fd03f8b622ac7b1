"""The manual's links, command lines, Python examples and generated reference match the code."""

import ast
import inspect
import pkgutil
import re
import runpy
import shlex
import textwrap
from annotationlib import Format
from pathlib import Path

import pytest

from kerassent.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
REFERENCE = runpy.run_path(str(ROOT / "docs/reference/generate.py"))
SCRIPT_COMMANDS = {
    "pipelines/run.py": "train",
    "pipelines/reproduce.py": "reproduce",
    "tuning/search.py": "tune",
}

for_each_page = pytest.mark.parametrize("path", PAGES, ids=lambda p: str(p.relative_to(ROOT)))


def find_code_blocks(path, language_pattern):
    pattern = rf"^ *```(?:{language_pattern})\n(.*?)^ *```"
    blocks = re.findall(pattern, path.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return list(map(textwrap.dedent, blocks))


def read_prose(path):
    return re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.DOTALL)


def find_anchors(path):
    """Return GitHub's anchor for each heading."""
    headings = re.findall(r"^#+ (.+)", read_prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_command_lines(path):
    """Return the arguments of each command in a code block, and of each inline one."""
    text = path.read_text("utf-8").replace("\\\n", "")
    text = re.sub(r"```text\n.*?```", "", text, flags=re.DOTALL)  # output, or not runnable
    for script, name in SCRIPT_COMMANDS.items():
        text = text.replace(f"python {script}", f"kerassent {name}")
    pattern = rf"(?:^|[ /])kerassent ((?:{'|'.join(COMMANDS)})\b[^`&|>\n]*)"
    blocks = "\n".join(re.findall(r"```(.*?)```", text, re.DOTALL))
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    spans = "\n".join(" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose))
    return [
        [shlex.split(line, comments=True) for line in re.findall(pattern, code, re.MULTILINE)]
        for code in (blocks, spans)
    ]


@for_each_page
def test_links_resolve(path):
    for target in re.findall(r"\]\(([^)\s]+)\)", read_prose(path)):
        if not target.startswith("https://"):
            file_name, _, anchor = target.partition("#")
            target_path = path.parent / file_name if file_name else path
            assert target_path.exists(), target
            assert not anchor or anchor in find_anchors(target_path), target


def test_every_page_is_linked():
    linked = {
        (path.parent / target).resolve()
        for path in PAGES
        for target in re.findall(r"\]\(([^)#\s]+)", read_prose(path))
    }
    assert [path for path in PAGES[1:] if path.resolve() not in linked] == []


@for_each_page
def test_command_lines_parse(path):
    complete_lines, inline_lines = find_command_lines(path)
    for name, *arguments in complete_lines:
        REFERENCE["build_command"](COMMANDS[name]).make_context(name, arguments)
    for name, *arguments in inline_lines:  # prose may omit arguments and values
        parameters = REFERENCE["build_command"](COMMANDS[name]).params
        flags = {flag for each in parameters for flag in each.opts + each.secondary_opts}
        assert {word for word in arguments if word.startswith("--")} <= {*flags, "--help"}


def test_manual_has_command_lines():
    assert sum(len(find_command_lines(path)[0]) for path in PAGES) > 25


def get_keyword_names(function):
    """Return the keywords that `function` accepts, or None if it accepts any."""
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
    variadic = [each for each in parameters.values() if each.kind is each.VAR_KEYWORD]
    if not variadic:
        return set(parameters)
    if match := re.fullmatch(r"Unpack\[(\w+)\]", str(variadic[0].annotation)):
        return {*parameters, *function.__globals__[match[1]].__optional_keys__}
    return None


@for_each_page
def test_python_examples_use_existing_names_and_keywords(path):
    for code in find_code_blocks(path, "python|py"):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("kerassent"):
                for alias in node.names:
                    if alias.name == "spark":
                        pytest.importorskip("pyspark")
                    pkgutil.resolve_name(f"{node.module}.{alias.name}")
            name = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
            if re.fullmatch(r"kerassent\.[.\w]+", name):
                accepted = get_keyword_names(pkgutil.resolve_name(name))
                used = {keyword.arg for keyword in node.keywords} - {None}
                assert accepted is None or used <= accepted, name


@pytest.mark.parametrize("name", ["predicting", "serving"])
def test_examples_print_the_expected_polarity(name, predictor, tmp_path, monkeypatch, capsys):
    """The examples ask about a rude waiter. The toy model's word for that is "cold"."""
    (tmp_path / "saved_models").mkdir()
    (tmp_path / "saved_models" / "hierarchical").symlink_to(predictor.path.parent)
    monkeypatch.chdir(tmp_path)
    code = find_code_blocks(ROOT / f"docs/{name}.md", "python")[0]
    example_text = "Great pizza, but the waiter was rude."
    assert example_text in code
    exec(code.replace(example_text, "The soup was superb, but the waiter was cold."), {})
    assert re.findall("negative|positive|neutral", capsys.readouterr().out)[0] == "negative"


def test_reference_is_up_to_date():
    for name, content in REFERENCE["render_pages"]().items():
        stored = (ROOT / "docs/reference" / name).read_text("utf-8")
        assert stored == content, f"{name} is out of date. Run: python docs/reference/generate.py"
