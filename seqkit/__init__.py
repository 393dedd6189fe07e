"""Small recurrent models from a file of sequences.

Each public name is imported on first use, so `import seqkit` costs nothing and loads no torch.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# onnxruntime reads this as it is imported; its API for the same switch comes too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_PUBLIC = {
    "config": ["Config", "DataConfig", "ModelConfig", "TrainConfig"],
    "data.batch": ["Batch"],
    "data.examples": ["Examples", "Ragged"],
    "data.streams": ["Stream", "random_batches", "sequential_batches"],
    "data.vocab": ["Vocab", "count_tokens"],
    "errors": ["SeqkitError"],
    "inference.model": ["Model", "load"],
    "models.backbones": ["Backbone", "build_backbone"],
    "models.heads": ["Head", "LabelHead", "TokenHead"],
    "models.inputs": ["TokenInput", "VectorInput"],
    "models.network": ["Network"],
    "recipes": ["load_config"],
    "registry": ["load_plugin", "register_backbone", "register_task"],
    "task.base": ["Task"],
    "task.forecast": ["ForecastTask"],
    "task.language": ["LanguageModelTask"],
    "task.spec": ["NetworkSpec", "Part"],
    "task.text": ["ClassificationTask"],
    "task.vectors": ["VectorTask"],
    "training.trainer": ["Trainer"],
    "workflows.check": ["check", "init", "schema"],
    "workflows.compare": ["compare", "compare_runs"],
    "workflows.evaluate": ["evaluate"],
    "workflows.export": ["export"],
    "workflows.publishing": ["rollback"],
    "workflows.predict": ["predict_file"],
    "workflows.run": ["run"],
    "workflows.service": ["Service"],
    "workflows.tune": ["tune"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}

if TYPE_CHECKING:
    from seqkit.config import Config as Config
    from seqkit.config import DataConfig as DataConfig
    from seqkit.config import ModelConfig as ModelConfig
    from seqkit.config import TrainConfig as TrainConfig
    from seqkit.data.batch import Batch as Batch
    from seqkit.data.examples import Examples as Examples
    from seqkit.data.examples import Ragged as Ragged
    from seqkit.data.streams import Stream as Stream
    from seqkit.data.streams import random_batches as random_batches
    from seqkit.data.streams import sequential_batches as sequential_batches
    from seqkit.data.vocab import Vocab as Vocab
    from seqkit.data.vocab import count_tokens as count_tokens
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
    from seqkit.task.base import Task as Task
    from seqkit.task.forecast import ForecastTask as ForecastTask
    from seqkit.task.language import LanguageModelTask as LanguageModelTask
    from seqkit.task.spec import NetworkSpec as NetworkSpec
    from seqkit.task.spec import Part as Part
    from seqkit.task.text import ClassificationTask as ClassificationTask
    from seqkit.task.vectors import VectorTask as VectorTask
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
