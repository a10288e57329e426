"""A task says how a pipeline's outputs become an answer. The first that fits is taken."""

from onnxdoctor.pipeline.tasks.classification import CLASSIFICATION
from onnxdoctor.pipeline.tasks.ctc import CTC
from onnxdoctor.pipeline.tasks.detr import DETR
from onnxdoctor.pipeline.tasks.embedding import EMBEDDING
from onnxdoctor.pipeline.tasks.generation import CONDITIONED, LANGUAGE_MODEL
from onnxdoctor.pipeline.tasks.yolo import YOLO

TASKS = (CONDITIONED, LANGUAGE_MODEL, CTC, DETR, YOLO, CLASSIFICATION, EMBEDDING)
