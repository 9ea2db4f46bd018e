"""Retargeting and ragdolls: what needs to know the parts of a body."""
