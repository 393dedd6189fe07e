"""The bare core, with no task: vocab, samplers, backbone and trainer."""

import numpy as np
import torch

import seqkit

rng = np.random.default_rng(0)
torch.manual_seed(0)

for sampler in (seqkit.random_batches, seqkit.sequential_batches):
    print(f"{sampler.__name__}, on the tokens 0 to 34")
    for batch in sampler(np.arange(35), batch_size=2, steps=5, rng=rng):
        print(f"  X {batch.inputs.tolist()}  continues: {batch.continues}")
        print(f"  Y {batch.targets.tolist()}")

text = "ni hao ma wo hen hao xie xie ni " * 60
vocab = seqkit.Vocab.build([text])
ids = vocab.encode(text)
print(f"\nvocab: {vocab.tokens}")

one_hot = seqkit.TokenInput(len(vocab))
batch = seqkit.sequential_batches(ids, batch_size=2, steps=5, rng=rng)[0]
x = one_hot(torch.from_numpy(batch.inputs))
print(f"one-hot input, steps x batch x vocab: {tuple(x.shape)}")

backbone = seqkit.build_backbone(len(vocab), cell="gru", hidden=32)
state = backbone.zero_state(2)
print(f"zero state, layers x batch x hidden: {tuple(state[0].shape)}, sum {state[0].sum():g}")

network = seqkit.Network(one_hot, backbone, seqkit.TokenHead(backbone.output_size, len(vocab)))
for name, parameter in network.named_parameters():
    print(f"  {name:<28} {tuple(parameter.shape)!s:<10} {parameter.numel():>6,}")
print(f"  {'in all':<39} {network.count_parameters():>6,}")

whole, _ = backbone(x)
steps = []
for step in x:
    output, state = backbone(step[None], state=state)
    steps.append(output)
print(f"whole and step by step agree: {torch.allclose(whole, torch.cat(steps), atol=1e-6)}")

config = seqkit.TrainConfig(epochs=10, batch_size=4, bptt=16, sampling="sequential", lr=0.02)
history = seqkit.Trainer(network, config).fit(seqkit.Stream(ids[:1600]), seqkit.Stream(ids[1600:]))
print(f"validation loss: {history.epochs[0]['loss']:.3f} -> {history.epochs[-1]['loss']:.3f}")
