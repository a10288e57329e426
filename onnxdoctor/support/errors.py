"""The exceptions that onnxdoctor raises on purpose."""


class DoctorError(Exception):
    """The job could not be done: wrong usage, a missing path, bad configuration."""


class UnreadableError(Exception):
    """A file is not an ONNX model. This is a finding, so a batch goes on."""

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(cause, cure)
        self.cause, self.cure = cause, cure
