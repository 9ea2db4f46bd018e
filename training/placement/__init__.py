"""Trains the three networks that place a skeleton: axes, body and hand.

`figures` puts the characters on one rig, which `posing` and `extras` vary. Those and `made_hands`
become `examples`, `batches` draws from them, and `fit` trains each `network`.
"""
