"""glTF 2.0, edited in place as JSON and buffers, so that what is not understood is kept."""
