"""Pretrained backbones: their models, their weights, and the folded last block."""
