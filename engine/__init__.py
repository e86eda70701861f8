"""All of Fluewise's computation and file formats. Nothing here imports Qt."""
