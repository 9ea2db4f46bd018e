"""Draws characters for the command and for reports. No other package imports Pillow."""
