"""From samples to labels, keypoints and viewpoint."""
