"""A frozen transformer encoder on ONNX Runtime. A run keeps its own copy, so it needs no hub."""

import hashlib
import itertools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.cores import usable_cores
from seqkit.data.examples import Ragged
from seqkit.errors import SeqkitError, log

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_MOST_SUBWORDS = 256
_REMEMBERED_BYTES = 2**29


class Pretrained:
    def __init__(self, about: dict[str, Any], graph: bytes, tokenizer: bytes) -> None:
        self.about, self._graph, self._tokenizer_file = about, graph, tokenizer
        self._known: dict[tuple[str, ...], Array] = {}  # each text is encoded once
        self._held = 0

    @classmethod
    def fetch(cls, name: str | Path) -> Pretrained:
        """From a folder, or else from the Hugging Face hub."""
        folder, revision = Path(name), None
        if not folder.is_dir():
            folder = _download(str(name))
            revision = folder.name
        graph = next((folder / each for each in _GRAPHS if (folder / each).is_file()), None)
        if not graph or not (folder / "tokenizer.json").is_file():
            raise SeqkitError(
                f"model.pretrained: {name} needs tokenizer.json and {_GRAPHS[0]}, "
                "as Xenova/all-MiniLM-L6-v2 has"
            )
        content = graph.read_bytes()
        about = {
            "name": folder.name if revision is None else str(name),
            "revision": revision,
            "sha256": hashlib.sha256(content).hexdigest(),
        }
        encoder = cls(about, content, (folder / "tokenizer.json").read_bytes())
        about["size"] = encoder.encode([["a"]])[1].values.shape[1]
        return encoder

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Pretrained:
        return cls(
            state["pretrained"],
            state["pretrained_graph"].tobytes(),
            state["pretrained_tokenizer"].tobytes(),
        )

    def state(self) -> dict[str, Any]:
        files = {"pretrained_graph": self._graph, "pretrained_tokenizer": self._tokenizer_file}
        return {"pretrained": self.about} | {
            name: np.frombuffer(content, np.uint8) for name, content in files.items()
        }

    @property
    def size(self) -> int:
        return int(self.about["size"])

    def encode(self, sequences: Sequence[Sequence[str]]) -> tuple[Ragged, Ragged]:
        """A vector for each token, and one of unit length for each whole sequence."""
        keys = [tuple(tokens) for tokens in sequences]
        found = {key: self._known.get(key) for key in keys}
        new = sorted(
            (key for key in found if found[key] is None), key=lambda key: sum(map(len, key))
        )
        if len(new) > 2000:
            log.info(f"Encoding {len(new):,} texts with {self.about['name']}")
        batches = [new[i : i + 32] for i in range(0, len(new), 32)]
        _ = self._session, self._special_ids  # before the threads start
        with ThreadPoolExecutor(usable_cores()) as pool:
            for batch, vectors in zip(
                batches,
                pool.map(self._run, batches),
                strict=True,
            ):
                found.update(zip(batch, vectors, strict=True))
                if self._held < _REMEMBERED_BYTES:
                    self._known.update(zip(batch, vectors, strict=True))
                    self._held += sum(each.nbytes for each in vectors)
        arrays: list[Any] = [found[key] for key in keys]
        return Ragged.of([each[1:] for each in arrays]), Ragged.of([each[:1] for each in arrays])

    def _run(self, batch: list[tuple[str, ...]]) -> list[Array]:
        """For each sequence, the mean of its subwords, and then the mean of those in each token."""
        before, after = self._special_ids
        sequences, owners = [], []
        for tokens in batch:
            subwords = [*map(self._subwords, tokens)]
            kept = [*itertools.chain.from_iterable(subwords)][:_MOST_SUBWORDS]
            owner = np.repeat(np.arange(len(tokens)), [*map(len, subwords)])[:_MOST_SUBWORDS]
            sequences.append(np.array([*before, *kept, *after]))
            owners.append(np.pad(owner, (len(before), len(after)), constant_values=-1))
        ids = Ragged.of(sequences)
        padded = ids.padded(np.arange(len(batch)))
        mask = (np.arange(padded.shape[1]) < ids.lengths[:, None]).astype(np.int64)
        given = {"input_ids": padded, "attention_mask": mask, "token_type_ids": mask * 0}
        feed = {node.name: given[node.name] for node in self._session.get_inputs()}
        results = []
        for tokens, owner, states in zip(
            batch, owners, self._session.run(None, feed)[0], strict=True
        ):
            inside = owner == np.arange(len(tokens))[:, None]
            shares = np.vstack([np.ones(len(owner)), inside]).astype(np.float32)
            vectors = shares @ states[: len(owner)] / np.maximum(shares.sum(1, keepdims=True), 1)
            vectors[0] /= np.linalg.norm(vectors[0]) + 1e-9
            results.append(vectors.astype(np.float16))
        return results

    def _subwords(self, token: str, special: bool = False) -> list[int]:
        """The space tells a byte-level tokenizer that a word begins."""
        encoding = self._tokenizer.encode(f" {token}", add_special_tokens=special)
        return [int(each) for each in encoding.ids]

    @cached_property
    def _special_ids(self) -> tuple[list[int], list[int]]:
        """Those before and after a text, such as `[CLS]` and `[SEP]`."""
        plain, marked = self._subwords("a"), self._subwords("a", special=True)
        start = marked.index(plain[0])
        return marked[:start], marked[start + len(plain) :]

    @cached_property
    def _session(self) -> Any:
        from seqkit.ort import open_session

        return open_session(self._graph)

    @cached_property
    def _tokenizer(self) -> Any:
        try:
            from tokenizers import Tokenizer
        except ImportError:
            raise SeqkitError.missing_extra("model.pretrained", "pretrained") from None
        tokenizer = Tokenizer.from_str(self._tokenizer_file.decode())
        tokenizer.padding = tokenizer.truncation = None
        return tokenizer.compile()


def _download(name: str) -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise SeqkitError.missing_extra("model.pretrained", "pretrained") from None
    name, _, revision = name.partition("@")
    try:
        folder = Path(hf_hub_download(name, "tokenizer.json", revision=revision or None)).parent
        hf_hub_download(name, _GRAPHS[0], revision=revision or None)
    except Exception as error:  # the hub's client has many kinds, for the network and for names
        raise SeqkitError(
            f"model.pretrained: {name} is no folder, and its tokenizer.json and {_GRAPHS[0]} could "
            f"not be fetched from the Hugging Face hub ({type(error).__name__})"
        ) from None
    return folder
