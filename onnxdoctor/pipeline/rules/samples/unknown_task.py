"""The model ran on a real sample, but its outputs could not be read as an answer.

Answers are shown for classification, text generation, CTC speech recognition, embeddings, and the
detection heads of DETR and YOLO. For any other task, the report shows the tensors. That says
nothing against the model.

## How to mend it

Keep the outputs with `--save-outputs`, or take them from `onnxdoctor.run` in Python.
"""

from onnxdoctor.core.rule import INFO, Rule

UNKNOWN_TASK = Rule(__name__, INFO)
