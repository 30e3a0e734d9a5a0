"""The maths of a picture: gradients, routes, causes, names and groups. This package is internal."""
