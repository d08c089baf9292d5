"""Error curves, per-image matching and intervals."""
