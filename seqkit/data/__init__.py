"""From files to arrays: readers, vocab, splits and batches. No torch."""
