"""Generalized category discovery: sort images into the known classes and discover new ones."""
