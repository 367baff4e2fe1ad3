"""The manual is current, its links lead somewhere, and its examples run."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
from typer.testing import CliRunner

import mvaflow
from docs.generate import generated
from mvaflow.cli import app
from mvaflow.config.document import read_document
from mvaflow.studies.project import load_project
from tests.workflow.driving import CHECKOUT, SNAKEMAKE, call

PAGES = [
    *(CHECKOUT / name for name in ("README.md", "CHANGELOG.md", "examples/README.md")),
    *sorted(CHECKOUT.glob("docs/**/*.md")),
]
BLOCK = re.compile(r"^```(python|yaml|console|snakemake)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(CHECKOUT))


def test_the_config_reference_and_the_schema_are_current():
    for name, text in generated().items():
        assert (CHECKOUT / "docs" / name).read_text(encoding="utf-8") == text, "run python -m docs.generate"


def test_every_option_is_described():
    models = json.loads(generated()["config.schema.json"])["$defs"]
    assert not [
        f"{model}.{name}"
        for model, schema in models.items()
        for name, option in schema.get("properties", {}).items()
        if name != "method" and not option.get("description")
    ]


def test_the_schema_accepts_the_configs_that_mvaflow_does_and_no_misspelt_one():
    schema = jsonschema.Draft202012Validator(json.loads(generated()["config.schema.json"]))
    for path in [CHECKOUT / "config.yaml", *CHECKOUT.glob("examples/*.yaml")]:
        schema.validate(read_document(path).data)
    assert not schema.is_valid({"averages": {"pair": {"values": [1, 2], "erors": [1, 1]}}})


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], file


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(([^)#]+)", PAGES[0].read_text(encoding="utf-8"))
    assert set(map(name_of, PAGES[1:])) <= set(linked)


def run_command(line):
    program, *arguments = shlex.split(line)
    assert program in ("mvaflow", "snakemake")
    if program == "snakemake":
        call([*SNAKEMAKE, *arguments], Path.cwd())
    elif arguments[0] == "run":  # Snakemake has its own tests.
        mvaflow.run(arguments[1], threads=1, present=False)
    else:
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))],
    ids=name_of,
)
def test_examples(page, tmp_path, monkeypatch):
    """A page's blocks run in order in one folder. YAML that starts with '# name' is saved under that name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    names = {}
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)  # noqa: S102
        elif language == "console":
            for line in re.findall(r"^\$ (.*)", code, re.MULTILINE):
                run_command(line)
        elif language == "snakemake":
            (tmp_path / "Snakefile").write_text(code, encoding="utf-8")
        else:
            named = re.match(r"# (\S+\.yaml)\n", code)
            path = tmp_path / (named[1] if named else "example.yaml")
            # A glob has to match, and only a named config has its files.
            path.write_text(code if named else code.replace("*.", "1."), encoding="utf-8")
            load_project(path, files_pending=True)
            if "files" not in code and "workspace:" not in code:
                mvaflow.run(path, threads=1, present=False)
