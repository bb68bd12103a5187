"""The number of neighbours for data that has no published one."""


def usual_neighbours(images: int, classes: int) -> int:
    """Half the mean class size, between 5 and 200: the paper finds that both extremes hurt."""
    return min(max(images // (2 * classes), 5), 200, images - 1)
