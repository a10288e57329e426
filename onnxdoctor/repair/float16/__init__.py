"""Makes a mixed-precision model: float16, except for the nodes that need float32."""
