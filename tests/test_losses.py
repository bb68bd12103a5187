import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from startover.bank.rotation import Rotation
from startover.training import losses, schedule
from startover.training.objectives import Outputs, gcd, selector, simgcd
from tests import naive


@given(st.lists(st.sampled_from([-1, -1, 1, 4, 6]), min_size=1, max_size=7), st.booleans())
@example([-1, -1, -1], False)
@example([4], True)
def test_every_loss_equals_its_formula(image_labels, duplicates):
    labels = torch.tensor(image_labels * 2)
    generator = torch.Generator().manual_seed(len(labels))
    z = torch.randn(len(labels), 5, generator=generator, dtype=torch.float64)
    z = torch.nn.functional.normalize(z[torch.arange(len(z)) // 2] if duplicates else z)
    cosines = 2 * torch.rand(len(labels), 7, generator=generator, dtype=torch.float64) - 1
    want = naive.loss_terms(z.tolist(), cosines.tolist(), labels.tolist(), teacher=0.05)
    outputs = Outputs(z.requires_grad_() @ z.T, cosines.requires_grad_())
    teacher = torch.tensor(0.05, dtype=torch.float64)

    terms = simgcd(outputs, labels, teacher, entropy_weight=3)
    representation = 0.65 * want["contrastive"] + 0.35 * want["supcon"]
    total = (
        representation + 0.35 * want["ce"] + 0.65 * (want["distillation"] + 3 * want["imbalance"])
    )
    assert {k: v.item() for k, v in terms.items()} == pytest.approx(
        want | {"loss": total}, abs=1e-9
    )
    assert all(g.isfinite().all() for g in torch.autograd.grad(terms["loss"], [z, cosines]))
    round_loss = selector(outputs, labels, teacher)["loss"].item()
    assert round_loss == pytest.approx(want["supcon"] + want["ce"], abs=1e-9)
    for alone in "supcon", "ce":
        found = selector(outputs, labels, teacher, terms=alone)["loss"].item()
        assert found == pytest.approx(want[alone], abs=1e-9)
    assert gcd(outputs, labels, teacher)["loss"].item() == pytest.approx(representation, abs=1e-9)


def test_no_gradient_flows_through_the_teacher():
    cosines = torch.tensor([[0.3, -0.2, 0.1], [0.0, 0.1, 0.2]], requires_grad=True)
    losses.self_distillation(cosines, torch.tensor(0.05)).backward()
    p, q = (torch.softmax(cosines.detach() / t, 1) for t in (0.1, 0.05))
    torch.testing.assert_close(cosines.grad, (p - q.flip(0)) / 0.1 / 2)


def test_the_schedules_are_the_published_ones():
    for epoch in range(200):
        rate = 1e-4 + (0.1 - 1e-4) * (1 + np.cos(np.pi * epoch / 200)) / 2
        assert 0.1 * schedule.rate_share(epoch, 200) == pytest.approx(rate)
        teacher = 0.07 - 0.03 * min(epoch, 29) / 29
        assert schedule.teacher_temperature(epoch, 200) == pytest.approx(teacher)


@pytest.mark.parametrize("epochs", [1, 2, 10, 29])
def test_a_short_run_shortens_the_teachers_ramp(epochs):
    found = [schedule.teacher_temperature(epoch, epochs) for epoch in range(epochs)]
    assert found == pytest.approx(np.linspace(0.07, 0.04, epochs))


@pytest.mark.parametrize(("images", "steps", "size"), [(5, 1, 5), (128, 1, 128), (700, 5, 128)])
def test_a_batch_holds_two_different_views_of_each_image(images, steps, size):
    batches = list(
        schedule.batches(np.zeros(images), Rotation(np.arange(images), 3), epochs=4, seed=[0])
    )
    assert len(batches) == 4 * steps
    for rows, views, _ in batches:
        assert len(rows) == 2 * size
        assert (rows[:size] == rows[size:]).all()
        assert (views[:size] != views[size:]).all()
    assert {view for batch in batches for view in batch.views} == {0, 1, 2}


@pytest.mark.parametrize("room", [None, 600])
def test_half_of_the_draws_are_labelled(room):
    labels = np.where(np.arange(1000) < 100, 0, -1)
    rotation = Rotation(np.random.default_rng(0).permutation(1000), 2, room)
    rows = np.concatenate([batch.images for batch in schedule.batches(labels, rotation, 20, [0])])
    assert (rows < 100).mean() == pytest.approx(0.5, abs=0.02)
