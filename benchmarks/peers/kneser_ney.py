"""An interpolated, modified Kneser-Ney model of characters."""

import numpy as np


def kneser_ney_losses(train, test, highest):
    """{order: nats per character of `test`}, for every order up to `highest`."""
    _, text = np.unique(
        np.frombuffer((train + test).encode("utf-32-le"), np.uint32), return_inverse=True
    )
    size, cut = text.max() + 1, len(train)
    context = np.zeros(len(text), int)
    grams = [(context, text)]  # for each order: ids of the context, and of the whole n-gram
    for _ in range(highest):
        context = np.concatenate([[0], grams[-1][1][:-1] + 1])
        grams.append((context, np.unique(context * size + text, return_inverse=True)[1]))

    def interpolate(context, gram, rows, lower):
        counts = np.bincount(gram[rows], minlength=gram.max() + 1)
        n = np.maximum(np.bincount(counts, minlength=5)[1:5], 1)
        y = n[0] / (n[0] + 2 * n[1])
        discounts = np.clip([0, *(k - (k + 1) * y * n[k] / n[k - 1] for k in (1, 2, 3))], 0, None)
        taken = discounts[np.minimum(counts, 3)]
        owner = np.zeros(len(counts), int)
        owner[gram] = context
        total, spare = (
            np.bincount(owner, w, context.max() + 1)[context[cut:]] for w in (counts, taken)
        )
        mixed = ((counts - taken)[gram[cut:]] + spare * lower) / np.maximum(total, 1)
        return np.where(spare > 0, mixed, lower)

    losses, lower = {}, np.full(len(test), 1 / size)
    for order in range(1, highest + 1):
        top = interpolate(*grams[order - 1], np.arange(cut), lower)
        losses[order] = float(-np.log(top).mean())
        # Below the top order, an n-gram counts once for each character that it has followed.
        distinct = np.unique(grams[order][1][:cut], return_index=True)[1]
        lower = interpolate(*grams[order - 1], distinct, lower)
    return losses
