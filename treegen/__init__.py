"""Train a small decision tree and compile it to code that agrees with it."""
