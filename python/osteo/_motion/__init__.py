"""Retargeting and ragdolls, which both need to know the parts of a body.

`retarget` moves a clip onto another skeleton. It pairs joints with `match`, finds the source's rest
pose and up axis with `standing` and `upright`, and removes foot sliding with `contacts` and `feet`.
`ragdoll` fits a `capsule` to each part, and `physics` simulates them. Both features use `biped`.
"""
