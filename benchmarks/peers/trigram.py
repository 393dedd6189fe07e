"""An interpolated Kneser-Ney trigram model of characters with their readings, and a beam search."""

import functools
import heapq
import math
from collections import Counter, defaultdict

DISCOUNT, BEAMS = 0.75, 16


class TrigramDecoder:
    """A token is a character and then its syllable, as in `你ni`. An empty one is other text."""

    def __init__(self, sentences):
        counts = Counter()
        for sentence in sentences:
            padded = ["", "", *sentence]
            counts.update(zip(padded, padded[1:], padded[2:], strict=False))
        self.following = defaultdict(Counter)
        for _ in range(3):  # a shorter n-gram counts once for each token that it has followed
            for gram, count in counts.items():
                self.following[gram[:-1]][gram[-1]] = count
            counts = Counter(gram[1:] for gram in counts)
        self.totals = {context: each.total() for context, each in self.following.items()}
        self.homophones = defaultdict(list)
        for token in self.following[()]:
            self.homophones[token[1:]].append(token)
        self.probability = functools.lru_cache(2**20)(self._probability)

    def _probability(self, context, token):
        lower = self.probability(context[1:], token) if context else 1 / len(self.following[()])
        if context not in self.totals:
            return lower
        seen = self.following[context]
        return (max(seen[token] - DISCOUNT, 0) + DISCOUNT * len(seen) * lower) / self.totals[
            context
        ]

    def __call__(self, sentence):
        """The likeliest tokens for the sentence's syllables."""
        beams = [(0.0, ("", ""))]
        for given in sentence:
            best = {}
            for score, path in beams:
                for token in self.homophones.get(given[1:], [""]):
                    longer = score + math.log(self.probability(path[-2:], token)), (*path, token)
                    best[path[-1], token] = max(best.get((path[-1], token), longer), longer)
            beams = heapq.nlargest(BEAMS, best.values())
        return beams[0][1][2:]
