"""The digest of a stage's code, the direction of imports, and the choice of a round."""

import ast
import json
import re
import shutil

import pandas as pd
import pytest

import snakemake_executor_plugin_startover as executor
from startover import digests, errors
from startover.backbone import pretrained
from startover.backbone.spec import Backbone
from startover.bank import shards
from startover.digests import essence
from startover.io import files
from startover.io.files import digest
from startover.runtime import gpus
from startover.stages import choose
from tests.workspace import ROOT

SAMPLE = '''
class Thing(Base):
    """Words."""

    def method(self, a: int = 0, *rest, b=None) -> str:
        log.info("words")
        if (n := a) is False or b in ("", "é"):
            raise ValueError(f"words {a}")
        return f"{a!r:>{n}} {b['key']:.1f}{a:{n}}" + "".join([x async for x in rest])
'''
LAYERS = [
    {"__main__"},
    {"__init__", "cli"},
    {"review"},
    {"library"},
    {"stages"},
    {"curation"},
    {"runs"},
    {"report", "evaluation", "training"},
    {"bank"},
    {"backbone"},
    {"datasets"},
    {"discover"},
    {"clustering"},
    {"selection"},
    {"digests"},
    {"io", "runtime"},
    {"errors", "tuning"},
]


def sample_digest(old="", new=""):
    return digest(essence(ast.parse(SAMPLE.replace(old, new) if old else SAMPLE)))


def test_a_digest_is_the_same_under_every_python():
    """Python 3.11 to 3.15 give this one."""
    assert sample_digest() == "fe3156734bac"


def test_words_do_not_change_a_digest_and_values_do():
    assert (
        sample_digest("ords", "ORDS") == sample_digest("0, *", "0,  # why\n *") == sample_digest()
    )
    edits = [("= 0", "= 1"), ("False", "None"), ('("", ', "("), (".1f", ".2f"), ("raise", "return")]
    assert len({sample_digest(*edit) for edit in edits} | {sample_digest()}) == 6


@pytest.fixture
def edited(tmp_path, monkeypatch):
    """A function that edits a copy of the code, which the digests then read."""
    package = shutil.copytree(ROOT / "src/startover", tmp_path / "src/startover")
    monkeypatch.setattr(digests, "PACKAGE", package)

    def forget():
        for cached in digests.code_digest, digests.views_digest, digests._file, digests._parse:
            cached.cache_clear()

    def edit(module, old, new):
        file = package / module
        assert not old or old in file.read_text()
        file.write_text(file.read_text().replace(old, new) if old else new)
        forget()

    yield edit
    forget()


@pytest.mark.parametrize(
    ("statement", "use"),
    [
        ("from .mine import x", "x"),
        ("from . import mine", "mine.x"),
        ("from ..stages.mine import x as y", "y"),
        ("from .mine import *", "x"),
        ("import startover.stages.mine as c", "c.x"),
        ("import startover.stages.mine", "startover.stages.mine.x"),
        ("from importlib import import_module", "import_module('startover.stages.mine').x"),
    ],
)
def test_an_edit_is_noticed_however_its_module_is_imported(edited, statement, use):
    edited("stages/mine.py", "", "x = 1")
    edited("stages/own.py", "", f"{statement}\ndef run(): return {use}")
    before = digests.code_digest("own")
    edited("stages/mine.py", "1", "2")
    assert digests.code_digest("own") != before


def test_a_change_of_the_decoders_or_their_cache_trains_nothing_again(edited):
    def versions():
        stages = "bank", "baseline", "round", "retrain", "adapt", "features"
        return [shards.present_version(), *map(digests.code_digest, stages)]

    before = versions()
    edited("io/images.py", "KEPT_FROM_PIXELS = 500_000", "KEPT_FROM_PIXELS = 400_000")
    edited("io/images.py", "np.save(kept, pixels)", "np.save(kept, pixels, False)")
    edited("io/shown.py", "LARGE_PIXELS = 60e6", "LARGE_PIXELS = 50e6")
    assert versions() == before


def test_the_present_code_makes_the_views_of_the_banks_version():
    """After an edit that test_bank.py shows to change no token, add the digest to SAME_VIEWS."""
    assert digests.views_digest() in shards.SAME_VIEWS


def test_the_kept_export_in_8_bits_follows_its_code(edited, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(pretrained, "_export", lambda backbone, folder: None)
    backbone = Backbone("test_vit.random", 32, int8=True)
    before = pretrained.cached_export(backbone)
    edited("backbone/quantised.py", "per_channel=True", "per_channel=False")
    assert pretrained.cached_export(backbone) != before


def test_imports_point_one_way():
    depth = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    for file in (ROOT / "src/startover").rglob("*.py"):
        own = file.relative_to(ROOT / "src/startover").parts[0].removesuffix(".py")
        for used in re.findall(r"from startover\.(\w+)", file.read_text()):
            assert used == own or depth[used] > depth[own], f"{file} imports {used}"


def test_the_executor_and_the_stages_use_the_same_words():
    ours = errors.WRONG_BUILD, files.CHECKPOINT, gpus.SUBMITTED
    assert ours == (executor.WRONG_BUILD, executor.CHECKPOINT, executor.SUBMITTED)


def test_the_workflow_leaves_snakemakes_internals_alone():
    text = "".join(
        file.read_text() for file in [ROOT / "Snakefile", *ROOT.glob("workflow/**/*.smk")]
    )
    used = set(re.findall(r"\bworkflow\.(\w+)", text)) - {"md"}
    assert used == {"current_basedir", "dag_settings", "dryrun", "touch"}


@pytest.mark.parametrize(("accuracies", "best"), [([5, 9, 9, 2], 2), ([None] * 4, 1)])
def test_the_best_round_is_chosen_and_the_earliest_on_ties(tmp_path, accuracies, best):
    tables, summaries = ([tmp_path / f"{n}.{kind}" for n in range(4)] for kind in ("pq", "json"))
    for number, accuracy in enumerate(accuracies):
        pd.DataFrame({"id": [f"from round {number + 1}"]}).to_parquet(tables[number])
        summaries[number].write_text(json.dumps({"accuracy": accuracy, "startover_format": 1}))
    paths = {"selections": tables, "summaries": summaries, "validations": summaries}
    choose.run(out=tmp_path, predictions=tables[0], strategy="neighbours", seed=0, **paths)
    selected = pd.read_parquet(tmp_path / "selected.parquet").to_dict("records")
    assert selected == [{"id": f"from round {best}", "round": best}]
