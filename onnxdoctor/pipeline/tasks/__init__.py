"""A task says how a pipeline's outputs become an answer. The first that fits is taken."""

from onnxdoctor.pipeline.tasks.classification import CLASSIFICATION
from onnxdoctor.pipeline.tasks.ctc import CTC
from onnxdoctor.pipeline.tasks.detr import DETR
from onnxdoctor.pipeline.tasks.embedding import EMBEDDING
from onnxdoctor.pipeline.tasks.generation import GENERATION
from onnxdoctor.pipeline.tasks.yolo import YOLO

TASKS = (GENERATION, CTC, DETR, YOLO, CLASSIFICATION, EMBEDDING)
