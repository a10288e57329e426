"""Mixed precision: float16, but for the nodes that need float32."""
