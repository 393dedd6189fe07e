"""The training loop."""

import math
import signal
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from seqkit.config import TrainConfig
from seqkit.data.batch import Dataset
from seqkit.errors import SeqkitError
from seqkit.models.backbones import State
from seqkit.models.devices import pick_device
from seqkit.models.network import Network
from seqkit.models.precision import computing_in
from seqkit.training import checkpoint, hardware, ranks
from seqkit.training.batches import DeviceBatch, MicroBatch, to_device
from seqkit.training.checkpoint import History
from seqkit.training.cuda_graph import GraphedBackpropagation, can_capture
from seqkit.training.optimizer import Optimizer, learning_rate
from seqkit.training.progress import Observer, Point
from seqkit.training.signals import StopRequest

_CURVE_POINTS = 300
_SECONDS_BETWEEN_CHECKPOINTS = 45


class Trainer:
    """Trains a network, and leaves it with the weights that did best on validation.

    With a `checkpoint` path it saves there as it goes, and goes on from there if the file exists.
    """

    def __init__(
        self,
        network: Network,
        config: TrainConfig | None = None,
        checkpoint: Path | None = None,
        observers: Sequence[Observer] = (),
    ) -> None:
        self.config = config or TrainConfig()
        self.device = pick_device(self.config.device, distributed=ranks.count() > 1)
        self.network = network.to(self.device)
        kernels = network.use_kernels(self.config.kernels == "auto" and self.device.type == "cpu")
        self.history = History()
        self._checkpoint, self._observers = checkpoint, observers
        self._precision = hardware.precision_for(self.config, self.device)
        self._replica = ranks.replicate(self.network, some_unused=len(network.heads) > 1)
        self._optimizer = Optimizer(self.network, self.config, self._precision, kernels)
        self._carried: list[State | None] = [None] * self.config.micro_batches
        self._best: dict[str, Tensor] = {}
        self._unrecorded: list[tuple[Tensor, int]] = []  # each step's figures, and its targets
        self._graphed: GraphedBackpropagation | None = None
        undivided = ranks.count() * self.config.micro_batches == 1
        on_cuda = self.config.kernels == "auto" and self.device.type == "cuda"
        if on_cuda and undivided and can_capture(network):
            self._graphed = GraphedBackpropagation(network, self._backpropagate)

    def fit(
        self, train: Dataset, valid: Dataset | None = None, beat_start: bool = False
    ) -> History:
        """Train. With `beat_start`, the starting weights are kept unless an epoch does better."""
        torch.manual_seed(self.config.seed + ranks.rank())
        self._resume()
        history = self.history
        self._began = time.monotonic() - history.seconds
        self._saved = time.monotonic()
        with (
            hardware.keeping_freed_memory(),
            hardware.Threads(self.config) as threads,
            StopRequest() as stop,
        ):
            if beat_start and valid and not history.epochs:
                self._validate(valid)
            while not history.stopped:
                self._train_epoch(train, threads, stop)
                history.epoch, history.position = history.epoch + 1, 0
                if valid:
                    self._validate(valid)
                waited = history.epoch - history.best_epoch
                if history.epoch == self.config.epochs:
                    history.stopped = history.stopped or "epochs"
                elif valid and waited >= (self.config.patience or math.inf):
                    history.stopped = "patience"
                self._save()
        if self._best:
            self.network.inherit(self._best)
        self.network.eval()
        return history

    def _train_epoch(self, train: Dataset, threads: hardware.Threads, stop: StopRequest) -> None:
        config, history = self.config, self.history
        batches = train.epoch(config, np.random.default_rng([config.seed, history.epoch]))
        stride = 1 / (len(batches) * config.epochs)
        between_points = min(max(1, round(1 / stride / _CURVE_POINTS)), 1000)
        self.network.train()
        for batch in to_device(batches.since(history.position), self.device, config.micro_batches):
            done = history.epoch / config.epochs + history.position * stride
            lr = learning_rate(config, done, done + stride)
            self.step(batch, lr)
            history.position += 1
            threads.adapt()

            interrupted, out_of_time, save_due = ranks.any_rank(
                stop.signal_number > 0,
                self._seconds() >= (config.max_seconds or math.inf),
                time.monotonic() - self._saved >= _SECONDS_BETWEEN_CHECKPOINTS,
            )
            pausing = interrupted or out_of_time or save_due or history.position == len(batches)
            if pausing or history.step % between_points == 0:
                self._record({"done": done + stride, "lr": lr})
            if interrupted or save_due:
                self._save()
            if interrupted:
                raise KeyboardInterrupt(stop.signal_number or signal.SIGTERM)
            if out_of_time:
                history.stopped = "max_seconds"
                return

    def step(self, batch: DeviceBatch, lr: float) -> None:
        """One update. Ranks and micro-batches each take a share of the rows, with its own state."""
        figures, scored = [], max(1, batch.scored)
        backpropagate = self._graphed or self._backpropagate
        for i, (micro_batch, carried) in enumerate(
            zip(batch.micro_batches, self._carried, strict=True)
        ):
            hold_back = i + 1 < len(batch.micro_batches) and self._replica is not self.network
            with self._replica.no_sync() if hold_back else nullcontext():  # type: ignore[operator]
                share, self._carried[i] = backpropagate(micro_batch, carried, scored)
            figures.append(share)
        norm = self._optimizer.step(lr)
        self._unrecorded.append((torch.cat([sum(figures[1:], figures[0]), norm[None]]), scored))
        self.history.step += 1

    def _backpropagate(
        self, micro_batch: MicroBatch, carried: State | None, scored: int
    ) -> tuple[Tensor, State]:
        """Add to the gradients. Returns the loss and how many were right, and the last state."""
        loss, num_correct, state = self._forward(
            self._replica, micro_batch, carried, self._precision
        )
        (loss * (ranks.count() / scored)).backward()  # ranks average their gradients
        # Truncated BPTT: the next batch may start from this state, but not send gradients back.
        return torch.stack([loss.detach(), num_correct]), tuple(part.detach() for part in state)

    @torch.no_grad()
    def evaluate(self, data: Dataset) -> Point:
        """The mean loss in float32, and the accuracy if the head has one."""
        self.network.eval()
        totals, scored, state = torch.zeros(2, device=self.device), 0, None
        for batch in to_device(data.evaluation(), self.device):
            loss, num_correct, state = self._forward(
                self.network, batch.micro_batches[0], state, "fp32"
            )
            totals += torch.stack([loss, num_correct])
            scored += batch.scored
        return _means(ranks.total(totals), scored)

    def _forward(
        self, network: nn.Module, micro_batch: MicroBatch, carried: State | None, precision: str
    ) -> tuple[Tensor, Tensor, State]:
        """The summed loss, how many were right (NaN if that has no meaning), and the last state."""
        inputs, targets, lengths, continues = micro_batch
        with computing_in(precision, self.device):
            predictions, state = network(inputs, lengths, carried if continues else None, targets)
        losses, num_correct = [], []
        for name, wanted in targets.items():
            head, prediction = self.network.heads[name], predictions[name].float()
            loss, right = head.loss(prediction, wanted), head.hits(prediction.detach(), wanted)
            losses.append(
                loss * self.network.loss_weights[name] if self.network.loss_weights else loss
            )
            num_correct.append(loss.new_full((), math.nan) if right is None else right.float())
        return sum(losses[1:], losses[0]), sum(num_correct[1:], num_correct[0]), state

    def _record(self, point: Point) -> None:
        """Look at the steps since the last look. Only here does the CPU wait for a device."""
        history = self.history
        figures = ranks.total(torch.stack([figures for figures, _ in self._unrecorded])).cpu()
        finite = figures[:, [0, 2]].isfinite().all(dim=1).tolist()
        if not all(finite):
            step = history.step - len(finite) + finite.index(False) + 1
            raise SeqkitError(
                f"the loss or its gradient became NaN or infinite at step {step}. "
                "Lower train.lr, or set train.clip"
            )
        point |= _means(figures.sum(0), sum(scored for _, scored in self._unrecorded))
        point |= {"step": history.step, "seconds": self._seconds()}
        self._unrecorded.clear()
        history.steps.append(point)
        for observer in self._observers:
            observer.on_steps(point)

    def _validate(self, valid: Dataset) -> None:
        history = self.history
        point = self.evaluate(valid)
        if not math.isfinite(point["loss"]):
            raise SeqkitError(
                f"the validation loss is NaN or infinite after step {history.step}. Lower train.lr"
            )
        by_accuracy = self.config.monitor == "accuracy" and "accuracy" in point
        score = -point["accuracy"] if by_accuracy else point["loss"]
        if history.best_score is None or score <= history.best_score:
            history.best_score, history.best_epoch = score, history.epoch
            self._best = self.network.weights(members=False)
        point |= {"epoch": history.epoch, "step": history.step, "seconds": self._seconds()}
        history.epochs.append(point)
        for observer in self._observers:
            observer.on_epoch(point)

    def _seconds(self) -> float:
        self.history.seconds = time.monotonic() - self._began
        return self.history.seconds

    def _save(self) -> None:
        self._saved = time.monotonic()
        if not self._checkpoint:
            return
        mine = {"random": {"cpu": torch.get_rng_state()}}
        if self.device.type != "cpu":
            mine["random"][self.device.type] = torch.get_device_module(self.device).get_rng_state()
        for i, state in enumerate(self._carried):
            mine[f"carried{i}"] = {str(n): p.cpu().clone() for n, p in enumerate(state or ())}
        tensors = {"weights": self.network.weights(members=False), "best": self._best}
        tensors["optimizer"] = self._optimizer.state
        for rank, groups in enumerate(ranks.gather(mine)):
            tensors |= {f"{group}@{rank}": members for group, members in groups.items()}
        if ranks.rank() == 0:
            checkpoint.save(self._checkpoint, self.history, tensors)

    def _resume(self) -> None:
        path = self._checkpoint if ranks.rank() == 0 else None
        saved = ranks.from_first(checkpoint.load(path) if path and path.exists() else None)
        if not saved:
            return
        self.history, tensors = saved
        self.network.inherit(tensors["weights"])
        self._optimizer.load(tensors["optimizer"])
        self._best = tensors["best"]
        random = tensors[f"random@{ranks.rank()}"]
        torch.set_rng_state(random["cpu"])
        if self.device.type in random.keys() - {"cpu"}:
            torch.get_device_module(self.device).set_rng_state(random[self.device.type])
        for position in range(len(self._carried)):
            parts = tensors[f"carried{position}@{ranks.rank()}"]
            state = tuple(parts[str(i)].to(self.device) for i in range(len(parts)))
            self._carried[position] = state or None


def _means(totals: Tensor, scored: int) -> Point:
    loss, accuracy = (total / max(1, scored) for total in totals[:2].tolist())
    return {"loss": loss} if math.isnan(accuracy) else {"loss": loss, "accuracy": accuracy}
