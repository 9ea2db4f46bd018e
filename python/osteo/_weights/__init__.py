"""Skin weights: making them automatically, painting, editing, transferring and checking them."""
