"""Float16 as a GPU computes it. The CPU provider keeps chains of such nodes in float32."""
