"""The digest of a stage's code, the direction of imports, and the choice of a round."""

import ast
import json
import re

import pandas as pd
import pytest

import snakemake_executor_plugin_startover as executor
from startover import errors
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
    {"curation", "library"},
    {"stages"},
    {"runs"},
    {"report", "evaluation", "training"},
    {"backbone"},
    {"datasets"},
    {"clustering"},
    {"selection"},
    {"digests"},
    {"io", "runtime"},
    {"errors", "tuning"},
]


def sample_digest(old="", new=""):
    return digest(essence(ast.parse(SAMPLE.replace(old, new) if old else SAMPLE)))


def test_a_digest_is_the_same_under_every_python():
    """Python 3.11 to 3.14 give this one."""
    assert sample_digest() == "fe3156734bac"


def test_words_do_not_change_a_digest_and_values_do():
    assert (
        sample_digest("ords", "ORDS") == sample_digest("0, *", "0,  # why\n *") == sample_digest()
    )
    edits = [("= 0", "= 1"), ("False", "None"), ('("", ', "("), (".1f", ".2f"), ("raise", "return")]
    assert len({sample_digest(*edit) for edit in edits} | {sample_digest()}) == 6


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
