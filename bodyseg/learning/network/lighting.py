"""Another camera on another day: random colour, exposure, focus, noise and compression."""

import cv2
import numpy as np

LUMA = np.array([0.299, 0.587, 0.114])
GREY_CHANCE, DARK_CHANCE = 0.1, 0.1


def recolour(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Saturation, tint, exposure and contrast; now and then grey, dark or under coloured light."""
    saturation = 0 if rng.random() < GREY_CHANCE else np.exp(rng.normal(0, 0.28))
    mixing = saturation * np.eye(3) + (1 - saturation) * LUMA
    if saturation or rng.random() < 0.3:
        cast = 0.04 if rng.random() < 0.9 else 0.16
        tint = rng.normal(0, cast, (3, 3))
        mixing += tint - tint.mean(1, keepdims=True) + np.diag(rng.normal(0, cast, 3))
    levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25))
    levels = (levels - 0.45) * np.exp(rng.normal(-0.03, 0.18)) + rng.normal(0.45, 0.05)
    if rng.random() < DARK_CHANCE:
        levels = levels.clip(0) ** rng.uniform(1, 1.6) * rng.uniform(0.15, 0.7)
    picture = cv2.transform(picture, mixing.astype(np.float32))
    return cv2.LUT(picture, np.rint(255 * levels).clip(0, 255).astype(np.uint8))


def refocus(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sharper, softer or shaken; then perhaps noisy, and perhaps badly compressed."""
    kind = rng.random()
    if kind < 0.42:
        blurred = cv2.GaussianBlur(picture, (7, 7), rng.uniform(0.6, 1.8))
        # Training pictures are small, so they come out softer on the canvas than real photos.
        picture = blurred if kind < 0.07 else cv2.addWeighted(picture, 1.8, blurred, -0.8, 0)
    elif kind < 0.45:
        picture = cv2.blur(picture, rng.permutation([1, int(rng.choice([5, 7, 11]))]).tolist())
    if rng.random() < 0.2:
        grain = rng.integers(256, size=picture.shape, dtype=np.uint8)
        strength = rng.uniform(0.02, 0.15)
        picture = cv2.addWeighted(picture, 1, grain, strength, -127.5 * strength)
    if rng.random() < 0.08:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 70))]
        decoded = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
        picture = np.asarray(decoded)
    return picture


def backdrop(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A studio's plain wall of this width and height: mostly light, sometimes of any colour."""
    light = rng.uniform(170, 260) + rng.normal(0, 8, 3)
    colour = light if rng.random() < 0.6 else rng.uniform(0, 255, 3)
    shading = colour * (1 + rng.choice([0, 0.06]) * rng.normal(size=(3, 2, 1)))
    return cv2.resize(shading.clip(0, 255).astype(np.uint8), size)
