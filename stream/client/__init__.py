"""Programs that talk to a service. Nothing here loads Numba."""
