"""Published files as targets, and as the inputs of a user's own rules."""

import json
import os

import pytest

import mvaflow
from tests.workflow.driving import CHECKOUT, LINE, PAIR, POINTS, SNAKEMAKE, call, jobs_done, snakemake

AS_MODULE = """
from mvaflow.workflow_files import snakefile

module mva:
    snakefile: snakefile()
    config: {"configfile": "my.yaml"}

use rule * from mva as mva_*
"""
INCLUDED = f"include: {str(CHECKOUT / 'Snakefile')!r}\n"
OWN_RULES = """
rule paper:
    input: %s
    output: "paper.json"
    shell: "cp results/line/summary.json {output}; echo >> copies"

rule unrelated:
    output: "unrelated.txt"
    shell: "false"
"""


def points(slope):
    return "x,y,sigma\n" + "".join(f"{x},{slope * x},0.1\n" for x in (1, 2, 3))


class Analysis:
    def __init__(self, folder, head, needs='"results/line/summary.json"', options=(), rules=""):
        self.folder, self.options = folder, [*options, *["--configfile", "my.yaml"] * (head == INCLUDED)]
        self.write("Snakefile", head + OWN_RULES % needs + rules)
        self.write("my.yaml", LINE + PAIR)
        self.write("points.csv", points(2))

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def make(self, *arguments, succeeds=True):
        return call([*SNAKEMAKE, *arguments, "-c2", *self.options], self.folder, succeeds=succeeds)

    def paper(self):
        """The slope that the user's rule has, and how often the rule has run."""
        self.make("paper.json")
        summary = json.loads((self.folder / "paper.json").read_text())
        return round(summary["parameters"]["b"]["value"], 9), len((self.folder / "copies").read_text())


@pytest.mark.parametrize(("head", "options"), [(AS_MODULE, []), (INCLUDED, ["--rerun-triggers", "mtime"])])
def test_a_users_rule_follows_a_published_file_and_nothing_else(tmp_path, head, options):
    analysis = Analysis(tmp_path, head, options=options)
    assert analysis.paper() == (2, 1)
    assert not (tmp_path / "results" / "pair").exists()

    analysis.write("my.yaml", LINE + PAIR.replace("10.2", "10.3"))
    analysis.write("points.csv", points(2))  # A new date alone.
    assert analysis.paper() == (2, 1)

    analysis.write("points.csv", points(3))
    os.utime(tmp_path / "points.csv", (0, 0))
    assert "rule paper" in analysis.make("paper.json", "-n").stdout
    assert analysis.paper() == (3, 2)

    analysis.write("points.csv", points(3).replace("6", "six"))
    assert "'six' in the column y" in analysis.make("paper.json", succeeds=False).stderr
    assert (tmp_path / "copies").read_text() == "\n\n"
    assert (tmp_path / "results" / "line" / "summary.json").read_bytes() == (
        tmp_path / "paper.json"
    ).read_bytes()

    analysis.write("points.csv", points(2))  # The store has this already, and another interface publishes it.
    mvaflow.run(tmp_path / "my.yaml")
    assert analysis.paper() == (2, 3)


@pytest.mark.parametrize(
    ("head", "needs"), [(AS_MODULE, "rules.mva_all.input"), (INCLUDED, '"results/report.html"')]
)
def test_a_users_rule_follows_the_whole_run_and_its_failure_spoils_nothing(tmp_path, head, needs):
    analysis = Analysis(tmp_path, head, needs, ["--rerun-triggers", "mtime"])
    analysis.write("my.yaml", LINE)
    mvaflow.run(tmp_path / "my.yaml")
    assert analysis.paper() == (2, 1)
    report = (tmp_path / "results" / "report.html").read_bytes()

    analysis.write("points.csv", points(3))
    assert "mvaflow:" not in analysis.make("unrelated.txt", succeeds=False).stderr
    assert (
        "mvaflow:"
        not in analysis.make(
            "unrelated.txt", "paper.json", "--prioritize", "unrelated", succeeds=False
        ).stderr
    )
    assert b"This study failed" not in (tmp_path / "results" / "report.html").read_bytes()
    assert analysis.paper() == (3, 2)
    assert (tmp_path / "results" / "report.html").read_bytes() != report

    analysis.write("points.csv", points(3).replace("6", "six"))
    assert "'six' in the column y" in analysis.make("paper.json", succeeds=False).stderr
    assert (tmp_path / "copies").read_text() == "\n\n"


def test_a_study_reads_what_another_rule_makes(tmp_path):
    rule = (
        'rule points:\n    input: "source.csv"\n    output: "points.csv"\n    shell: "cp {input} {output}"\n'
    )
    analysis = Analysis(tmp_path, AS_MODULE, rules=rule)
    (tmp_path / "points.csv").rename(tmp_path / "source.csv")
    assert analysis.paper() == (2, 1)
    assert analysis.paper() == (2, 1)
    analysis.write("source.csv", points(3))
    assert analysis.paper() == (3, 2)

    analysis.write("source.csv", points(3).replace("6", "six"))
    assert (
        "'six' in the column y"
        in analysis.make("paper.json", "--until", "mva_curve_fit", succeeds=False).stderr
    )


def test_a_module_has_nothing_to_do_once_its_shards_are_joined(tmp_path):
    for i in range(101):
        (tmp_path / f"{i}.csv").write_text(f"x\n{i}\n")
    analysis = Analysis(tmp_path, AS_MODULE)
    analysis.write("my.yaml", "unsupervised: {many: {events: {files: '[0-9]*.csv'}, features: [x]}}")
    target = "results/.mvaflow/receipts/events/many"
    assert jobs_done(analysis.make(target)) == {
        "many: events",
        "many: events, shard 1",
        "many: events, shard 2",
    }
    assert "Nothing to be done" in analysis.make(target).stderr


def test_a_target_is_found_through_a_link_and_a_wrong_one_is_explained(tmp_path):
    (tmp_path / "my.yaml").write_text(LINE)
    (tmp_path / "points.csv").write_text(POINTS)
    (tmp_path / "scratch").mkdir()
    (tmp_path / "results").symlink_to("scratch")
    call(snakemake("results/line/plots/fit.png"), tmp_path)
    assert not (tmp_path / "results" / "report.html").exists()
    assert "'plots/fit.png'" in call(snakemake("results/line/plots/fot.png"), tmp_path, succeeds=False).stderr
    assert "is a folder" in call(snakemake("results/line/plots"), tmp_path, succeeds=False).stderr


def test_any_path_to_a_published_file_is_followed_and_other_files_are_left_alone(tmp_path):
    needs = '"link/line/summary.json", "./results/line/tables/mine.csv", "results/pair/summary.json"'
    analysis = Analysis(tmp_path, AS_MODULE, needs)
    mvaflow.run(tmp_path / "my.yaml")
    (tmp_path / "link").symlink_to("results")
    analysis.write("results/line/tables/mine.csv", "mine")
    analysis.write("points.csv", points(3))
    analysis.write("my.yaml", LINE)
    assert "results/pair is no study of this config" in analysis.make("paper.json").stderr
    assert analysis.paper() == (3, 1)
    analysis.make("paper.json", "--delete-all-output")
    assert (tmp_path / "results/line/tables/mine.csv").read_text() == "mine"
    assert (tmp_path / "results/pair/summary.json").exists()


@pytest.mark.parametrize(
    ("snakefile", "outcome"),
    [
        ('configfile: "my.yaml"\n' + INCLUDED, "wildcards: study=mine"),
        (INCLUDED + 'configfile: "my.yaml"\n', "Put `configfile:` above"),
        (
            AS_MODULE
            + AS_MODULE.replace("module mva", "module other").replace("mva as mva", "other as other"),
            "Two modules write to",
        ),
        (AS_MODULE.replace("    config:", '    prefix: "a"\n    config:'), "takes no `prefix`"),
        ('configfile: "my.yaml"\n' + AS_MODULE.replace('{"configfile": "my.yaml"}', "config"), "study=mine"),
    ],
    ids=["directive", "late directive", "two modules", "prefix", "the parent's config"],
)
def test_the_config_that_the_user_means_is_used_or_the_run_stops(tmp_path, snakefile, outcome):
    (tmp_path / "my.yaml").write_text(PAIR.replace("pair", "mine"))
    (tmp_path / "Snakefile").write_text(snakefile)
    override = ["--config", "averages={mine: {values: [1, 2], errors: [1, 1]}}"]
    done = call([*SNAKEMAKE, "results/report.html", "-n", *override], tmp_path, succeeds="study=" in outcome)
    assert outcome in done.stdout + done.stderr
