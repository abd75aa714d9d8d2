"""A short name for what a model does."""

import hashlib

from treegen.code import Code
from treegen.model import Cut, Model


def fingerprint(model: Model) -> Code:
    """Counts are left out, so a retrain that changes no rule changes no header."""
    parts: list[object] = [model.target]
    parts += (
        (each.name, each.kind, each.trim, each.missing, each.thousands, each.decimal)
        for each in model.tested.values()
    )
    for node in model.nodes:
        if (split := node.split) is None:
            parts.append(node.label)
        elif isinstance(split, Cut):
            parts.append((split.feature, split.thresholds, split.missing))
        else:
            # Listing a value under the branch for unseen ones changes nothing.
            listed = split.groups[: split.unseen], split.groups[split.unseen + 1 :]
            parts.append((split.feature, listed, split.missing))
    return Code(hashlib.sha256(ascii(parts).encode()).hexdigest()[:12])
