import os

import pytest
from hypothesis import settings

# The suite runs in two processes, so each keeps to one thread.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """A test is slow if it needs a finished run, a cluster or a browser."""
    for item in items:
        if {"done", "user", "cluster", "installed"} & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """The real DINO ViT-S/16, for 32 pixels."""
    from startover.backbone.pretrained import export
    from startover.backbone.spec import Backbone

    folder = tmp_path_factory.mktemp("backbone")
    export(Backbone("vit_small_patch16_224.dino", 32), folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def warm(tmp_path_factory):
    from startover.cli.warm import warm_process
    from tests.workspace import ROOT, WARM

    own = dict(os.environ, PYTHONPATH=str(ROOT / "src"))
    with (
        (tmp_path_factory.mktemp("warm") / "log").open("wb") as log,
        warm_process(log, own) as name,
    ):
        WARM.update(name)
        yield
