"""What onnxruntime can load."""
