"""An algorithm is a generator of candidate trees. Validating, choosing and saving them happens outside it."""
