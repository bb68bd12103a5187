"""From values of any depth, in any number of channels, to a picture in 8 bits."""

import numpy as np
from PIL import Image

WHITES = (1, 255, 1023, 4095, 16383, 65535)  # sensors often fill only 10 to 14 of 16 bits
OUTLIERS = 0.001  # the share of values at either end that sets no range, such as hot pixels
LEAST_SPAN = 0.2  # of the range up to white; an image that uses less is stretched


def picture(pixels: np.ndarray) -> Image.Image:
    """Of (H, W, bands) grey or colours, perhaps with an alpha."""
    parts = np.split(pixels, [3 if pixels.shape[2] > 2 else 1], axis=2)
    shown = np.dstack([eight_bits(part) for part in parts if part.size])
    return Image.fromarray(shown[..., 0] if shown.shape[2] == 1 else shown)


def overlay(channels: np.ndarray) -> Image.Image:
    """Channels in red, green and blue by turns, each with its own contrast. One alone is grey."""
    count = channels.shape[2]
    colours = np.zeros((*channels.shape[:2], 3 if count > 1 else 1), np.uint8)
    for number in range(count):
        colours[..., number % 3] = np.maximum(
            colours[..., number % 3], eight_bits(channels[..., number])
        )
    return picture(colours)


def eight_bits(values: np.ndarray) -> np.ndarray:
    """Scaled by the usual white that fits them or, if that leaves no contrast, by their range."""
    finite = values[np.isfinite(values)]
    if values.dtype == np.uint8 or not finite.size:
        return np.nan_to_num(values, posinf=0, neginf=0).astype(np.uint8)
    low = float(np.quantile(finite, OUTLIERS, method="higher"))
    high = float(np.quantile(finite, 1 - OUTLIERS, method="lower"))
    if low >= high:  # the outliers are all that there is to see
        low, high = float(finite.min()), float(finite.max())
    slack = 1.05 if values.dtype.kind == "f" else 1
    white = next((white for white in WHITES if high <= slack * white), high)
    if low == high or (low >= (1 - slack) * white and high - low >= LEAST_SPAN * white):
        low, high = 0, white
    scaled = (values.astype(np.float64) - low) * (255 / (high - low))
    return np.nan_to_num(scaled).clip(0, 255).round().astype(np.uint8)
