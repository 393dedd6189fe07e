"""The same training step in JAX: one jitted function around `lax.scan`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid

GATES = {"rnn": 1, "gru": 3, "lstm": 4}


def make_step(cell, hidden, tokens, x, y):
    width, rng = GATES[cell] * hidden, np.random.default_rng(0)
    shapes = {"embed": (tokens, 64), "ih": (64, width), "hh": (hidden, width)}
    shapes |= {"b_ih": (width,), "b_hh": (width,), "head": (hidden, tokens), "b": (tokens,)}
    weights = {name: jnp.float32(rng.normal(0, 0.05, shape)) for name, shape in shapes.items()}

    def loss(w):
        def advance(state, drive):
            h, c = state
            echo = h @ w["hh"] + w["b_hh"]
            if cell == "rnn":
                h = jnp.tanh(drive + echo)
            elif cell == "gru":
                (xr, xz, xn), (hr, hz, hn) = jnp.split(drive, 3, 1), jnp.split(echo, 3, 1)
                new = jnp.tanh(xn + sigmoid(xr + hr) * hn)
                h = new + sigmoid(xz + hz) * (h - new)
            else:
                i, f, g, o = jnp.split(drive + echo, 4, 1)
                c = sigmoid(f) * c + sigmoid(i) * jnp.tanh(g)
                h = sigmoid(o) * jnp.tanh(c)
            return (h, c), h

        zeros = jnp.zeros((x.shape[1], hidden))
        _, outputs = jax.lax.scan(advance, (zeros, zeros), w["embed"][x] @ w["ih"] + w["b_ih"])
        logs = jax.nn.log_softmax(outputs @ w["head"] + w["b"])
        return -jnp.take_along_axis(logs, y[..., None], 2).mean()

    def update(w, mean, square, count):
        gradients = jax.grad(loss)(w)
        scale = jnp.minimum(1, 1 / jnp.sqrt(sum((g**2).sum() for g in gradients.values())))
        for name, gradient in gradients.items():
            mean[name] = 0.9 * mean[name] + 0.1 * scale * gradient
            square[name] = 0.999 * square[name] + 0.001 * (scale * gradient) ** 2
            size = jnp.sqrt(square[name] / (1 - 0.999**count)) + 1e-8
            w[name] -= 1e-3 * (mean[name] / (1 - 0.9**count) / size + 0.01 * w[name])
        return w, mean, square, count + 1

    jitted = jax.jit(update, donate_argnums=(0, 1, 2))
    state = [weights, *(jax.tree.map(jnp.zeros_like, weights) for _ in range(2)), jnp.float32(1)]

    def step():
        state[:] = jax.block_until_ready(jitted(*state))

    return step
