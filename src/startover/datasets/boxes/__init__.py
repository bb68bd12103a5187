"""Collections of boxes: four formats, which are read and written back with other labels."""
