"""Views of images: making them, storing them, and handing them to the last block."""
