"""The rules about an export's folder, and about real samples."""
