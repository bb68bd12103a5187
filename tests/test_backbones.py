"""Any backbone, against timm's own output: with real weights, or else with random ones."""

import json

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

import startover
from startover.backbone import architecture, spec
from startover.backbone.folded import load_block
from startover.backbone.pretrained import BLOCK, FROZEN, export
from startover.backbone.spec import LIGHT, Backbone
from startover.backbone.weights import with_weights
from startover.bank.frozen import FrozenBlocks
from startover.bank.views import Cropper
from startover.errors import UserError
from tests.workspace import Workspace

RESNET = "resnet18.a1_in1k"


def ours(backbone, folder, crops):
    export(backbone, folder)
    frozen = FrozenBlocks(folder / FROZEN, Cropper(len(crops[0]), True, True), torch.device("cpu"))
    return load_block(folder / BLOCK)(frozen.forward(crops)).detach()


def theirs(model, crops):
    mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    return model.eval()(((crops / 255 - mean) / std).permute(0, 3, 1, 2)).detach()


def noise(size):
    return torch.randint(256, (2, size, size, 3), generator=torch.Generator().manual_seed(0)).byte()


@pytest.mark.parametrize(
    ("name", "size", "folded"),
    [
        ("vit_small_patch16_224.dino", 64, True),
        ("hf-hub:timm/vit_small_patch14_reg4_dinov2.lvd142m", 56, True),
        (RESNET, 50, False),
        ("vit_xsmall_patch16_clip_224.random", 32, True),
        ("vit_base_patch32_clip_quickgelu_224.random", 64, True),
        ("vit_small_patch16_dinov3.random", 32, False),
        ("vit_base_patch32_siglip_256.random", 64, False),
        ("convnext_atto.random", 64, False),
    ],
)
def test_pixels_to_features_equals_timm_but_for_float16(name, size, folded, tmp_path):
    found = ours(Backbone(name, size), tmp_path, noise(size))
    sized = {} if name.startswith(("resnet", "convnext")) else {"img_size": size}
    torch.manual_seed(0)
    plain = name.removesuffix(".random")
    expected = theirs(timm.create_model(plain, plain == name, num_classes=0, **sized), noise(size))
    assert Backbone(name, size).traits().foldable == folded
    assert (found - expected).norm() / expected.norm() < 1e-3


@pytest.mark.parametrize("name", spec.USUAL)
def test_the_listed_traits_are_timms(name):
    assert Backbone(name, 112).traits() == architecture.probe(name, 112)


def test_a_local_file_counts_by_its_content_and_must_fit(tmp_path):
    file, keys = tmp_path / "own.safetensors", set()
    backbone = Backbone("test_vit", 160, str(file))
    for seed in 1, 2:
        torch.manual_seed(seed)
        model = timm.create_model("test_vit", num_classes=7)
        save_file(model.state_dict(), file)
        model.reset_classifier(0)
        found, keys = ours(backbone, tmp_path, noise(160)), keys | {backbone.key}
        torch.testing.assert_close(found, theirs(model, noise(160)), atol=5e-3, rtol=0)
    assert len(keys) == 2
    save_file({k: v for k, v in model.state_dict().items() if "blocks.1." not in k}, file)
    with pytest.raises(UserError, match=r"own.safetensors and 'test_vit' differ .* blocks.1"):
        export(backbone, tmp_path)
    file.write_text("no weights")
    with pytest.raises(UserError, match=r"own\.safetensors holds no weights of 'test_vit'"):
        export(backbone, tmp_path)


def test_open_clips_image_tower_equals_one_built_of_torchs_own_layers(tmp_path):
    """The names and the arithmetic are those of OpenCLIP's checkpoints, such as BioCLIP's."""
    torch.manual_seed(0)
    nn = torch.nn
    mlp = nn.ModuleDict({"c_fc": nn.Linear(64, 256), "c_proj": nn.Linear(256, 64)})
    attention = nn.MultiheadAttention(64, 2, batch_first=True)
    block = nn.ModuleDict(
        {"ln_1": nn.LayerNorm(64), "attn": attention, "ln_2": nn.LayerNorm(64), "mlp": mlp}
    )
    tower = nn.ModuleDict(
        {
            "conv1": nn.Conv2d(3, 64, 8, 8, bias=False),
            "ln_pre": nn.LayerNorm(64),
            "ln_post": nn.LayerNorm(64),
        }
    )
    state = {
        "class_embedding": torch.randn(64),
        "positional_embedding": torch.randn(5, 64),
        "proj": torch.randn(64, 9),
    }
    pixels = torch.randn(1, 3, 16, 16)
    tokens = torch.cat([state["class_embedding"][None, None], tower.conv1(pixels).flatten(2).mT], 1)
    tokens = tower.ln_pre(tokens + state["positional_embedding"])
    tokens = tokens + attention(*[block.ln_1(tokens)] * 3)[0]
    tokens = tokens + mlp.c_proj(nn.functional.gelu(mlp.c_fc(block.ln_2(tokens))))
    state |= tower.state_dict() | block.state_dict(prefix="transformer.resblocks.0.")
    save_file(
        {f"visual.{k}": v for k, v in state.items()} | {"logit_scale": torch.ones(1)},
        tmp_path / "w.safetensors",
    )
    vision = {"image_size": 16, "layers": 1, "width": 64, "patch_size": 8, "head_width": 32}
    config = {
        "model_cfg": {"vision_cfg": vision},
        "preprocess_cfg": {"mean": [0.1] * 3, "std": [1] * 3},
    }
    found = architecture.from_open_clip(config, 16)
    model = with_weights("own", found, str(tmp_path / "w.safetensors")).eval()
    torch.testing.assert_close(model(pixels), tower.ln_post(tokens)[:, 0], atol=1e-4, rtol=0)
    assert found.mean == [0.1] * 3
    assert architecture.checked_fold(model)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("vit_small_patch16_224.dinno", 224, "Did you mean 'vit_small_patch16_224.dino'"),
        ("resnet81", 224, "timm has no backbone 'resnet81'"),
        (LIGHT, 100, "Set image_size to 98"),
    ],
)
def test_an_unusable_backbone_is_refused_by_name(name, size, message):
    with pytest.raises(UserError, match=message):
        Backbone(name, size).traits()


def test_features_in_8_bits_are_near_the_exact_ones_and_depend_on_no_other_image(tmp_path):
    from sklearn.datasets import load_sample_images

    paths = [tmp_path / f"{number}.png" for number in range(2)]
    for path, pixels in zip(paths, load_sample_images().images, strict=True):
        Image.fromarray(pixels).save(path)
    exact, rounded = (startover.embed(paths, int8=int8, device="cpu") for int8 in (False, True))
    assert 0.97 < (exact * rounded).sum(axis=1).min() < 0.99999
    np.testing.assert_allclose(startover.embed(paths[1], device="cpu")[0], rounded[1], atol=1e-5)
    (tmp_path / "bad.jpg").write_text("no picture")
    with pytest.raises(UserError, match=r"bad\.jpg: not an image"):
        startover.embed([*paths, tmp_path / "bad.jpg"])


@pytest.mark.slow
def test_a_convnet_serves_discover_and_its_model_and_the_papers_methods_say_why_not(tmp_path):
    work = Workspace(tmp_path).populate()
    work.configure(backbone=RESNET, image_size=40)
    refused = work.attempt("tiny/simgcd_sel/acc.json")
    assert f"'{RESNET}' is none. The methods discover and kmeans can run." in refused.stdout
    assert not (tmp_path / "results").exists()
    assert "adapt" not in work.jobs("discover/model.safetensors")
    assert json.loads((tmp_path / "results/tiny/discover/acc.json").read_text())["all"] > 60
    expected = work.table("predictions", "discover").query("confidence < 1 and duplicate_of.isna()")
    found = startover.load(tmp_path / "results/tiny/discover").predict(expected["path"])
    assert found["cluster"].tolist() == expected["cluster"].tolist()


def test_features_that_are_not_finite_are_refused(tmp_path):
    weights = timm.create_model("test_resnet").state_dict()
    weights["conv1.0.weight"].fill_(float("nan"))
    save_file(weights, tmp_path / "w.safetensors")
    Image.new("RGB", (40, 40)).save(tmp_path / "a.png")
    with pytest.raises(UserError, match="not finite"):
        startover.embed(
            tmp_path / "a.png",
            backbone="test_resnet",
            image_size=32,
            weights=tmp_path / "w.safetensors",
        )
