"""Neighbours, consistency scores and the choice of images, as functions of arrays."""
