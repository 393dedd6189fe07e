"""The alternatives that seqkit is measured against, each at its best."""
