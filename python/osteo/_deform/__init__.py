"""Biharmonic deformation by handles, and bounded biharmonic weights."""
