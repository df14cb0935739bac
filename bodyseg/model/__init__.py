"""The scene, its prior and its renderer."""
