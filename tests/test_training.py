import copy
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.functional import normalize
from torch.nn.utils import parameters_to_vector
from torch.utils._pytree import tree_map

from startover.backbone.tokens import unrounded
from startover.bank.rotation import Rotation
from startover.bank.views import Request
from startover.errors import UserError
from startover.stages.round import round_rows
from startover.training import network as networks
from startover.training import schedule, wide
from startover.training.loop import train
from startover.training.network import load_network, network_arrays, save_model
from startover.training.objectives import OBJECTIVES, adapter, simgcd
from startover.training.step import Step
from startover.tuning import PAPER, USED

OBJECTIVE = partial(simgcd, entropy_weight=2)
LABELS = np.array([0, 1, -1, -1, 0, -1, 1, -1, -1])


class RandomViews:
    rotation, device = Rotation(np.arange(len(LABELS)), 3), torch.device("cpu")
    tokens = torch.randn(len(LABELS), 3, 5, 384, generator=torch.Generator().manual_seed(0))

    def stream(self, requests):
        for request in requests:
            tokens = self.tokens[request.images, request.views]
            yield unrounded(tokens.half(), tokens[:, 0])


@pytest.fixture
def start(backbone, monkeypatch):
    monkeypatch.setattr(networks, "HIDDEN", 64)
    return load_network(backbone / "model.safetensors", classes=4, seed=0)


def trained(network, momentum, block_lr=0.02, epochs=4):
    options = {"epochs": epochs, "block_lr": block_lr, "seed": [0]}
    return list(train(network, momentum, RandomViews(), LABELS, OBJECTIVE, **options))


def test_the_loop_equals_torchs_own_optimiser_and_scheduler(start):
    network, momentum = start
    plain = copy.deepcopy(network)
    groups = [
        {
            "params": [w],
            "lr": 0.02 if "block" in name else 0.1,
            "weight_decay": 5e-5 * (w.ndim == 2),
        }
        for name, w in plain.named_parameters()
        if "final" not in name
    ]
    optimisers = [torch.optim.SGD([group], momentum=0.9) for group in groups]
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR
    schedulers = [cosine(o, 4, eta_min=o.param_groups[0]["lr"] / 1000) for o in optimisers]
    expected = []
    for request, teacher in zip(
        schedule.batches(LABELS, RandomViews.rotation, 4, [0]), [7, 6, 5, 4], strict=True
    ):
        outputs = plain(next(RandomViews().stream([request])))
        loss = OBJECTIVE(outputs, torch.tensor(LABELS[request.images]), teacher / 100)["loss"]
        plain.zero_grad()
        loss.backward()
        for part in optimisers + schedulers:
            part.step()
        expected.append(loss.item())
    assert [epoch["loss"] for epoch in trained(network, momentum)] == pytest.approx(expected, 1e-4)
    torch.testing.assert_close(network.state_dict(), plain.state_dict(), rtol=1e-4, atol=2e-6)


@pytest.mark.parametrize(("kind", "vectors"), [(networks.Network, 0), (networks.GcdNetwork, 1)])
def test_simgcd_decays_only_matrices_and_gcd_everything(start, backbone, kind, vectors):
    network, momentum = load_network(backbone / "model.safetensors", 4, 0, kind)
    before = copy.deepcopy(network.state_dict())

    def flat(outputs, labels, temperature):
        return {"loss": 0 * (outputs.cosines.sum() + outputs.similarities.sum())}

    list(train(network, momentum, RandomViews(), LABELS, flat, epochs=1, block_lr=0.1, seed=[0]))
    for name, value in momentum.items():
        torch.testing.assert_close(
            value, 5e-5 * before[name] * (value.ndim == 2 or vectors), rtol=1e-5, atol=0
        )


def test_in_bfloat16_the_weights_move_almost_as_in_float32(start):
    moves = []
    for rounded in False, True:
        network, momentum = copy.deepcopy(start)
        network.in_bfloat16 = rounded
        trained(network, momentum, epochs=2)
        moves.append(
            parameters_to_vector(network.parameters()) - parameters_to_vector(start[0].parameters())
        )
    assert 1e-4 < (moves[1] - moves[0]).norm() / moves[0].norm() < 0.05


def test_the_wide_layers_shortcut_equals_the_layer(monkeypatch):
    monkeypatch.setattr(wide, "ROWS_PER_PIECE", 16)
    generator = torch.Generator().manual_seed(0)
    inputs, rows, weights = (
        torch.randn(shape, generator=generator, dtype=torch.float64, requires_grad=True)
        for shape in [(6, 5), (50, 5), (6, 6)]
    )
    outputs = normalize(inputs @ normalize(rows).T)
    both = [wide.wide_similarities(inputs, rows), outputs @ outputs.T]
    torch.testing.assert_close(*both)
    torch.testing.assert_close(
        *(torch.autograd.grad((s * weights).sum(), [inputs, rows]) for s in both)
    )


def test_a_round_goes_on_from_all_that_the_last_one_left(start, tmp_path):
    network, momentum = start
    trained(network, momentum, epochs=1)
    save_model(tmp_path / "model.safetensors", network.block, network_arrays(network, momentum))
    loaded, loaded_momentum = load_network(tmp_path / "model.safetensors", classes=4, seed=9)
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(loaded_momentum, momentum, rtol=0, atol=0)


def test_a_loss_that_turns_nan_stops_the_training(start):
    with pytest.raises(UserError, match=r"NaN.*Lower block_lr"):
        trained(*start, block_lr=1e30)


def test_the_adapters_step_moves_each_tensor_by_its_rate_whatever_the_gradients_size(backbone):
    tokens = next(RandomViews().stream([Request(np.arange(9), np.zeros(9, int))]))
    for scale in 1e-3, 1e3:
        network, momentum = load_network(backbone / "model.safetensors", 4, 0, networks.Adapter)
        before = copy.deepcopy(network.trained())

        def scaled(*arguments, scale=scale):
            return {"loss": scale * adapter(*arguments)["loss"]}

        Step(network, momentum, scaled, 0.01)(tokens, torch.tensor(LABELS))
        after = network.trained()
        moved = [(after[n] - w).norm() / w.norm() for n, w in before.items() if n != "prototypes"]
        assert torch.stack(moved).tolist() == pytest.approx([0.01] * len(moved), rel=1e-3)


@pytest.mark.parametrize(
    ("kind", "objective"), [(networks.Network, OBJECTIVE), (networks.Adapter, adapter)]
)
def test_a_step_traces_as_one_graph_that_serves_every_batch(start, backbone, kind, objective):
    """What a CUDA graph needs: no value reaches the host, and no shape depends on the data."""
    network, momentum = start = load_network(backbone / "model.safetensors", 4, 0, kind)
    eager = Step(*copy.deepcopy(start), objective, 0.02)
    step = Step(network, momentum, objective, 0.02)
    requests = list(schedule.batches(LABELS, RandomViews.rotation, 3, [0]))
    batches = [
        (tokens, torch.tensor(LABELS[request.images]))
        for request, tokens in zip(requests, RandomViews().stream(requests), strict=True)
    ]
    batches[2][1].fill_(-1)
    graph = make_fx(step)(*batches[0])  # tracing runs the step, and refuses to read a value
    eager(*batches[0])
    with torch.no_grad(), FakeTensorMode(allow_non_fake_inputs=True) as mode:  # no values
        graph(*tree_map(mode.from_tensor, batches[0]))
    for batch, value in zip(batches[1:], [0.5, 0.05], strict=True):
        for each in step, eager:
            each.rate_share.fill_(value)
            each.temperature.fill_(value)
        with torch.no_grad():
            replayed = graph(*batch)
        torch.testing.assert_close(replayed, eager(*batch))
    torch.testing.assert_close(network.state_dict(), eager.network.state_dict())


def test_a_round_trains_on_omega_images_of_each_old_class_and_none_that_validates():
    index = [0] * 6 + [1] * 3 + [-1] * 4
    rows = pd.DataFrame({"id": list("abcdefghijklm"), "class_index": index})
    rows["split"] = np.where(rows["class_index"] < 0, "unlabelled", "labelled")
    rows["held_out"] = rows["id"].isin(list("abg"))
    selection = pd.DataFrame({"id": ["m", "j"], "cluster": [2, 3]})
    for seed in range(5):
        used = round_rows(rows, selection, omega=3, seed=seed)
        assert used["class_index"].tolist() == [0, 0, 0, 1, 1, 3, 2]
        assert not used["held_out"].any()


@pytest.mark.parametrize("name", ["simgcd", "gcd", "selector"])
def test_a_training_depends_on_just_the_settings_that_are_listed_for_it(start, name):
    def weights(tuning):
        network, momentum = copy.deepcopy(start)
        network.prototypes.requires_grad_(name != "gcd")
        loss = partial((OBJECTIVES | {"simgcd": OBJECTIVE})[name], tuning=tuning)
        options = {"epochs": 2, "block_lr": 0.1, "seed": [0], "tuning": tuning}
        list(train(network, momentum, RandomViews(), LABELS, loss, **options))
        return parameters_to_vector(network.parameters()).double().sum()

    usual = weights(PAPER)
    changes = {
        key: 4 if key == "batch_size" else value / 2 for key, value in PAPER._asdict().items()
    }
    felt = {
        key for key, value in changes.items() if weights(PAPER._replace(**{key: value})) != usual
    }
    assert felt == set(USED[name])
