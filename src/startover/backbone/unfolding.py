"""The last block's weights under their folded names and under timm's. This needs no torch."""

from collections.abc import Mapping

import numpy as np

Arrays = dict[str, np.ndarray]
LAYERS = {
    "norm1": "norm1",
    "proj": "attn.proj",
    "norm2": "norm2",
    "fc1": "mlp.fc1",
    "fc2": "mlp.fc2",
}
SCALES = ("ls1", "ls2")


def last_block(names: Mapping[str, object] | list[str]) -> str:
    """What timm's names for that block begin with."""
    return f"blocks.{max(int(n.split('.')[1]) for n in names if n.startswith('blocks.'))}."


def folded(state: Mapping[str, np.ndarray]) -> Arrays:
    """From a timm ViT's weights. The key bias cancels in the softmax and is left out."""
    block, arrays = last_block(state), {}
    layers = {name: block + theirs for name, theirs in LAYERS.items()}
    for name, theirs in (layers | {"final": "norm", "qkv": f"{block}attn.qkv"}).items():
        weight = arrays[f"{name}_weight"] = state[f"{theirs}.weight"]
        arrays[f"{name}_bias"] = state.get(f"{theirs}.bias", np.zeros(len(weight), weight.dtype))
    query, key, value = np.split(arrays.pop("qkv_weight"), 3)
    arrays |= {"query_weight": query, "key_weight": key, "value_weight": value}
    arrays["query_bias"], _, arrays["value_bias"] = np.split(arrays.pop("qkv_bias"), 3)
    scales = {name: f"{block}{name}.gamma" for name in SCALES}
    return arrays | {name: state[theirs] for name, theirs in scales.items() if theirs in state}


def unfolded(arrays: Mapping[str, np.ndarray], state: Mapping[str, np.ndarray]) -> Arrays:
    """A timm ViT's weights `state`, with this folded block in place of its last one."""
    block = last_block(state)
    own = {
        f"{block}{theirs}.{part}": arrays[f"{name}_{part}"]
        for name, theirs in LAYERS.items()
        for part in ("weight", "bias")
    }
    own |= {f"{block}{name}.gamma": arrays[name] for name in SCALES if name in arrays}
    weights = [arrays[f"{name}_weight"] for name in ("query", "key", "value")]
    biases = [arrays["query_bias"], np.zeros_like(arrays["query_bias"]), arrays["value_bias"]]
    own[f"{block}attn.qkv.weight"], own[f"{block}attn.qkv.bias"] = map(
        np.concatenate, (weights, biases)
    )
    # A bias that the model lacks is written once it is trained, so that timm refuses the file.
    return dict(state) | {
        name: array for name, array in own.items() if name in state or array.any()
    }
