"""What every other folder needs: argument checks, array types, random streams and text."""
