"""The torch side of a network: input, backbone and head."""
