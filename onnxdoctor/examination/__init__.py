"""What `run` asks of one model: its inputs, its outputs, the probes and the float16 trial."""
