"""How well a scene explains a photo."""
