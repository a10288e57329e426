"""The Python interface: one file for each command. Its public names are those of `onnxdoctor`."""
