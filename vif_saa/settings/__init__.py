"""One typed definition of every parameter."""
