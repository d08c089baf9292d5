"""Learning on manifolds. Nothing here knows of images."""
