"""A training from file to file: its checkpoints, GCD's best epoch, and several processes."""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.generated import generate_bank
from startover.bank.disk import DiskBank
from startover.errors import UserError
from startover.io.files import CHECKPOINT
from startover.io.tensors import read_tensors
from startover.training import checkpoint, job, network, schedule
from startover.training.job import MODEL, Recipe, Training
from startover.training.objectives import simgcd
from startover.tuning import Tuning

ROWS = pd.DataFrame({"hash": list("abcdefghi"), "class_index": [0, 1, -1, -1, 0, -1, 1, -1, -1]})
RECIPES = {
    "simgcd": Recipe("simgcd", {"entropy_weight": 2}, 4, 5, 0.02, [0]),
    "selector": Recipe("selector", {"terms": "ce"}, 4, 5, 0.02, [0, 1]),
    "gcd": Recipe("gcd", {}, 0, 5, 0.02, [0]),
    "adapter": Recipe("adapter", {}, 4, 5, 0.002, [0, 1]),
}


class Killed(Exception):
    pass


@pytest.fixture
def training(backbone, tmp_path):
    generate_bank(tmp_path / "bank", ROWS["hash"].tolist(), 3, (5, 384))
    source = {"bank": str(tmp_path / "bank"), "views": 3, "window_gb": "auto"}
    return Training(tmp_path / "whole", backbone / MODEL, ROWS, source, RECIPES["simgcd"])


@pytest.fixture
def interrupt(monkeypatch):
    """Makes the networks small, and returns a function that runs a training for some epochs."""
    monkeypatch.setattr(network, "HIDDEN", 64)
    monkeypatch.setattr(network, "WIDE", 512)
    monkeypatch.setattr(checkpoint.Pace, "due", lambda _: True)
    whole = job.train

    def run(training, epochs):
        def cut(*arguments, **options):
            yield from (
                epoch for _, epoch in zip(range(epochs), whole(*arguments, **options), strict=False)
            )
            raise Killed

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(job, "train", cut)
            training.run("cpu")

    return run


def files(training):
    return [(training.out / name).read_bytes() for name in (MODEL, job.LOSSES)]


@pytest.mark.parametrize("kind", RECIPES)
@pytest.mark.parametrize(("cuts", "window_gb"), [((1, 2), 6e-5), ((5,), "auto")])
def test_a_resumed_training_ends_bit_for_bit_as_a_whole_one(
    training, interrupt, kind, cuts, window_gb, caplog
):
    training = replace(training, source=training.source | {"window_gb": window_gb})
    validation = ROWS.query("class_index >= 0") if kind == "gcd" else None
    prototypes = np.eye(4, 384, dtype="f4") if kind == "adapter" else None
    whole = replace(training, recipe=RECIPES[kind], validation=validation, prototypes=prototypes)
    whole.run("cpu")
    resumed = replace(whole, out=whole.out.with_name("resumed"))
    for epochs in cuts:
        interrupt(resumed, epochs)
    with caplog.at_level("INFO", "startover"):
        resumed.run("cpu")
    assert f"resuming after epoch {sum(cuts)}" in caplog.text
    assert files(resumed) == files(whole)


@pytest.mark.parametrize("other", ["rate", "labels", "views", "start", "cut short"])
def test_a_foreign_or_damaged_checkpoint_is_not_used(training, interrupt, other):
    training.run("cpu")
    expected = files(training)
    changes = {
        "rate": {"recipe": replace(training.recipe, block_lr=0.01)},
        "labels": {"rows": ROWS.assign(class_index=ROWS["class_index"].to_numpy()[::-1])},
        "views": {"source": training.source | {"views": 2}},
        "start": {"start": training.out / MODEL},
    }
    (path := training.out / CHECKPOINT).unlink()
    interrupt(replace(training, **changes.get(other, {})), 2)
    if other == "cut short":
        path.write_bytes(path.read_bytes()[:-100])
    training.run("cpu")
    assert files(training) == expected


def test_the_prototypes_start_in_the_given_directions(training, interrupt):
    still = replace(RECIPES["adapter"], tuning=Tuning(head_lr=0))
    directions = np.eye(4, 384, dtype="f4")
    interrupt(replace(training, recipe=still, prototypes=directions), 1)
    found = read_tensors(training.out / CHECKPOINT)["prototypes"]
    np.testing.assert_allclose(found, directions / 3**0.5, rtol=0.1)


def test_gcd_keeps_the_first_of_its_best_validated_epochs(training, interrupt, monkeypatch):
    scores = iter([1, 7, 7, 3, 2, 1, 7])
    monkeypatch.setattr(job, "matched", lambda *_: np.array(next(scores)))
    whole = replace(training, recipe=RECIPES["gcd"], validation=ROWS[:2])
    whole.run("cpu")
    interrupt(two := replace(whole, out=whole.out.with_name("two")), 2)
    expected = read_tensors(two.out / CHECKPOINT, "block.")
    np.testing.assert_equal(read_tensors(whole.out / MODEL, "block."), expected)


@pytest.mark.slow
def test_two_processes_take_the_mean_gradient_of_two_batches_at_twice_the_rate(training):
    training = replace(training, recipe=replace(training.recipe, epochs=2, processes=2))
    training.out.mkdir()
    training.run("cpu")

    plain, _ = network.load_network(training.start, 4, 0)
    start, labels = copy.deepcopy(plain.state_dict()), ROWS["class_index"].to_numpy()
    groups = [
        {
            "params": [w],
            "lr": 0.04 if "block" in name else 0.2,
            "weight_decay": 5e-5 * (w.ndim == 2),
        }
        for name, w in plain.trained().items()
    ]
    optimiser = torch.optim.SGD(groups, momentum=0.9)
    bank = DiskBank(training.out.with_name("bank"), ROWS["hash"].tolist(), 3, torch.device("cpu"))
    requests = list(schedule.batches(labels, bank.rotation, 2, [0], processes=2))
    assert not np.array_equal(requests[0].images, requests[1].images)
    for pair, teacher in (requests[:2], 0.07), (requests[2:], 0.04):
        optimiser.zero_grad()
        for request in pair:
            outputs = plain(next(bank.stream([request])))
            terms = simgcd(outputs, torch.tensor(labels[request.images]), teacher, entropy_weight=2)
            (terms["loss"] / 2).backward()
        optimiser.step()
        for group in optimiser.param_groups:
            group["lr"] *= 0.5005
    found = read_tensors(training.out / MODEL)
    kept = [name for name in start if not name.startswith("projection")]
    assert len(kept) > 10
    for name in kept:
        moved, expected = torch.from_numpy(found[name]), plain.state_dict()[name]
        torch.testing.assert_close(
            moved - start[name], expected - start[name], rtol=1e-3, atol=2e-6
        )


@pytest.mark.slow
def test_a_mistake_in_a_process_reaches_the_user_as_a_message(training):
    training = replace(
        training, rows=ROWS.assign(hash="z"), recipe=replace(training.recipe, processes=2)
    )
    training.out.mkdir()
    with pytest.raises(UserError, match=r"^The bank .* lacks 27 views"):
        training.run("cpu")
