"""The clip tools: trimming, resampling, mirroring, loops, root motion and key reduction.

Each returns a new clip, whose report has that tool's findings alone.
"""
