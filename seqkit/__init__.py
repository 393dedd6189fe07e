"""Small recurrent models from a file of sequences.

Each public name is imported on first use, so `import seqkit` costs nothing and loads no torch.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

# onnxruntime reads this as it is imported; its API for the same switch comes too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_PUBLIC = {
    "arrays": ["Array"],
    "config": ["Config", "DataConfig", "ModelConfig", "TrainConfig"],
    "contract.engine": ["Engine"],
    "contract.figures": ["Line", "Plot", "Table"],
    "contract.parts": ["Encoded", "Encoder", "Metrics", "Outputs", "Result", "Target"],
    "contract.spec": ["NetworkSpec", "Part"],
    "contract.task": ["Refit", "Task"],
    "data.batch": ["Batch"],
    "data.examples": ["Examples", "Ragged"],
    "data.files": ["read_lines"],
    "data.labelled": ["Labelled", "read_labelled"],
    "data.splits": ["Split"],
    "data.streams": ["Stream", "random_batches", "sequential_batches"],
    "data.texts": ["as_texts"],
    "data.vocab": ["Vocab", "count_tokens"],
    "encoders.frames": ["FrameEncoder"],
    "encoders.text": ["TextEncoder"],
    "errors": ["SeqkitError"],
    "inference.model": ["Model", "load"],
    "models.backbones": ["Backbone", "build_backbone"],
    "models.heads": ["Head", "LabelHead", "TokenHead"],
    "models.inputs": ["TokenInput", "VectorInput"],
    "models.network": ["Network"],
    "recipes": ["load_config"],
    "registry": ["load_plugin", "register_backbone", "register_task"],
    "targets.label": ["LabelTarget"],
    "targets.labels": ["LabelsTarget"],
    "targets.number": ["NumberTarget"],
    "task.forecast": ["ForecastTask"],
    "task.forecast.settings": ["ForecastConfig"],
    "task.joint": ["JointTask"],
    "task.language": ["LanguageModelTask"],
    "task.language.corpus": ["Corpus"],
    "task.language.settings": ["LanguageConfig", "LanguageData"],
    "task.tagging": ["TaggingTask"],
    "task.tagging.settings": ["TagConfig"],
    "task.text": ["ClassificationTask", "TextConfig", "TextData"],
    "task.transduction": ["TransductionTask"],
    "task.vectors": ["VectorConfig", "VectorTask"],
    "testing": ["check_task"],
    "training.trainer": ["Trainer"],
    "workflows.check": ["check", "init", "schema"],
    "workflows.compare": ["compare", "compare_runs"],
    "workflows.evaluate": ["evaluate"],
    "workflows.export": ["export"],
    "workflows.predict": ["predict_file"],
    "workflows.publishing": ["rollback"],
    "workflows.run": ["run"],
    "workflows.service": ["Service"],
    "workflows.tune": ["tune"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}

if TYPE_CHECKING:
    from seqkit.arrays import Array as Array
    from seqkit.config import Config as Config
    from seqkit.config import DataConfig as DataConfig
    from seqkit.config import ModelConfig as ModelConfig
    from seqkit.config import TrainConfig as TrainConfig
    from seqkit.contract.engine import Engine as Engine
    from seqkit.contract.figures import Line as Line
    from seqkit.contract.figures import Plot as Plot
    from seqkit.contract.figures import Table as Table
    from seqkit.contract.parts import Encoded as Encoded
    from seqkit.contract.parts import Encoder as Encoder
    from seqkit.contract.parts import Metrics as Metrics
    from seqkit.contract.parts import Outputs as Outputs
    from seqkit.contract.parts import Result as Result
    from seqkit.contract.parts import Target as Target
    from seqkit.contract.spec import NetworkSpec as NetworkSpec
    from seqkit.contract.spec import Part as Part
    from seqkit.contract.task import Refit as Refit
    from seqkit.contract.task import Task as Task
    from seqkit.data.batch import Batch as Batch
    from seqkit.data.examples import Examples as Examples
    from seqkit.data.examples import Ragged as Ragged
    from seqkit.data.files import read_lines as read_lines
    from seqkit.data.labelled import Labelled as Labelled
    from seqkit.data.labelled import read_labelled as read_labelled
    from seqkit.data.splits import Split as Split
    from seqkit.data.streams import Stream as Stream
    from seqkit.data.streams import random_batches as random_batches
    from seqkit.data.streams import sequential_batches as sequential_batches
    from seqkit.data.texts import as_texts as as_texts
    from seqkit.data.vocab import Vocab as Vocab
    from seqkit.data.vocab import count_tokens as count_tokens
    from seqkit.encoders.frames import FrameEncoder as FrameEncoder
    from seqkit.encoders.text import TextEncoder as TextEncoder
    from seqkit.errors import SeqkitError as SeqkitError
    from seqkit.inference.model import Model as Model
    from seqkit.inference.model import load as load
    from seqkit.models.backbones import Backbone as Backbone
    from seqkit.models.backbones import build_backbone as build_backbone
    from seqkit.models.heads import Head as Head
    from seqkit.models.heads import LabelHead as LabelHead
    from seqkit.models.heads import TokenHead as TokenHead
    from seqkit.models.inputs import TokenInput as TokenInput
    from seqkit.models.inputs import VectorInput as VectorInput
    from seqkit.models.network import Network as Network
    from seqkit.recipes import load_config as load_config
    from seqkit.registry import load_plugin as load_plugin
    from seqkit.registry import register_backbone as register_backbone
    from seqkit.registry import register_task as register_task
    from seqkit.targets.label import LabelTarget as LabelTarget
    from seqkit.targets.labels import LabelsTarget as LabelsTarget
    from seqkit.targets.number import NumberTarget as NumberTarget
    from seqkit.task.forecast import ForecastTask as ForecastTask
    from seqkit.task.forecast.settings import ForecastConfig as ForecastConfig
    from seqkit.task.joint import JointTask as JointTask
    from seqkit.task.language import LanguageModelTask as LanguageModelTask
    from seqkit.task.language.corpus import Corpus as Corpus
    from seqkit.task.language.settings import LanguageConfig as LanguageConfig
    from seqkit.task.language.settings import LanguageData as LanguageData
    from seqkit.task.tagging import TaggingTask as TaggingTask
    from seqkit.task.tagging.settings import TagConfig as TagConfig
    from seqkit.task.text import ClassificationTask as ClassificationTask
    from seqkit.task.text import TextConfig as TextConfig
    from seqkit.task.text import TextData as TextData
    from seqkit.task.transduction import TransductionTask as TransductionTask
    from seqkit.task.vectors import VectorConfig as VectorConfig
    from seqkit.task.vectors import VectorTask as VectorTask
    from seqkit.testing import check_task as check_task
    from seqkit.training.trainer import Trainer as Trainer
    from seqkit.workflows.check import check as check
    from seqkit.workflows.check import init as init
    from seqkit.workflows.check import schema as schema
    from seqkit.workflows.compare import compare as compare
    from seqkit.workflows.compare import compare_runs as compare_runs
    from seqkit.workflows.evaluate import evaluate as evaluate
    from seqkit.workflows.export import export as export
    from seqkit.workflows.predict import predict_file as predict_file
    from seqkit.workflows.publishing import rollback as rollback
    from seqkit.workflows.run import run as run
    from seqkit.workflows.service import Service as Service
    from seqkit.workflows.tune import tune as tune
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'seqkit' has no attribute {name!r}")
        return getattr(importlib.import_module(f"seqkit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
