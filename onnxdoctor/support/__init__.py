"""What any program needs: errors, files, text, processes. Nothing here knows of a model."""
