"""The data of a character: meshes, skeletons, poses, weights, skinning, tracks and clips."""
