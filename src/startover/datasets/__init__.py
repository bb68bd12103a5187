"""From a layout on disk to a list of images with their splits and labels."""
