"""A file for each public verb, which loads its inputs, calls down and saves."""
