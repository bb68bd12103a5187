"""Pretrained backbones: the frozen blocks, the folded last block, and the sources of views."""
