import os
from pathlib import Path

import pytest
from hypothesis import settings

# The suite runs in two processes, so each keeps to one thread.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("STARTOVER_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the benchmarks' lists are not in {folder}; STARTOVER_DATA names their folder")
    return folder


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """The real DINO ViT-S/16, for 32 pixels."""
    from startover.backbone.pretrained import export

    folder = tmp_path_factory.mktemp("backbone")
    export("vit_small_patch16_224.dino", 32, folder)
    return folder
