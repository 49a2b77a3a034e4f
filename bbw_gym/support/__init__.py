"""Small helpers for all folders, such as argument checks, array types, random streams and text."""
