"""Convlet's losses in PyTorch, written from docs/losses.md. Tensors have the classes last."""

import torch
import torch.nn.functional as F

REDUCTIONS = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}
OPERATIONS = {
    **{name: lambda x, f=f: f(x, tuple(range(1, x.dim())), keepdim=True) for name, f in REDUCTIONS.items()},
    **{name + "Last": lambda x, f=f: f(x, -1, keepdim=True) for name, f in REDUCTIONS.items()},
    "softmax": lambda x: F.softmax(x, -1),
    "logSoftmax": lambda x: F.log_softmax(x, -1),
    "select": lambda condition, a, b: torch.where(condition != 0, a, b),
    "equal": torch.eq,
}


def doubles(values):
    return torch.tensor(values, dtype=torch.float64)


def formula_value(formula, tensors):
    if not isinstance(formula, list):
        return tensors[formula] if isinstance(formula, str) else doubles(formula)
    name, *operands = formula
    operation = OPERATIONS.get(name) or getattr(torch, name)
    return operation(*(formula_value(operand, tensors) for operand in operands)).double()


def by_sample(values, weights):
    return values * weights.reshape(-1, *[1] * (values.dim() - 1))


def cross_entropy(logits, targets, settings, weights, kept):
    smoothing = settings.get("labelSmoothing", 0)
    per_class = doubles(settings["classWeights"]) if "classWeights" in settings else None
    if targets.shape == logits.shape:
        losses = F.cross_entropy(
            logits.movedim(-1, 1), targets.movedim(-1, 1), per_class, reduction="none", label_smoothing=smoothing
        )
        return by_sample(losses, weights)[kept].mean()
    arguments = (logits.movedim(-1, 1), targets.long(), per_class)
    options = {"label_smoothing": smoothing, "ignore_index": settings.get("ignoreIndex", -100)}
    # PyTorch has no sample weights. Its own mean tells what the sum is divided by.
    losses = F.cross_entropy(*arguments, reduction="none", **options)
    divisor = (losses.sum() / F.cross_entropy(*arguments, **options)).detach()
    return by_sample(losses, weights).sum() / divisor


def binary_cross_entropy(logits, targets, settings):
    smoothing = settings.get("labelSmoothing", 0)
    no, yes = doubles(settings.get("classWeights", [1, 1]))
    smoothed = targets * (1 - smoothing) + smoothing / 2
    return no * F.binary_cross_entropy_with_logits(logits, smoothed, pos_weight=yes / no, reduction="none")


def sigmoid_focal(logits, targets, settings):
    """As torchvision's sigmoid_focal_loss."""
    right = torch.sigmoid(logits) * targets + torch.sigmoid(-logits) * (1 - targets)
    losses = binary_cross_entropy(logits, targets, {}) * (1 - right) ** settings.get("gamma", 2)
    alpha = settings.get("alpha")
    return losses if alpha is None else losses * (alpha * targets + (1 - alpha) * (1 - targets))


def softmax_focal(logits, truth, settings):
    """As Keras's CategoricalFocalCrossentropy."""
    focus = (1 - F.softmax(logits, -1)) ** settings.get("gamma", 2)
    return -(doubles(settings.get("alpha", 1)) * truth * focus * F.log_softmax(logits, -1)).sum(-1)


def dice(predicted, truth, weights):
    """`weights` has one for each value, which is 0 where that is ignored."""
    axes = tuple(range(predicted.dim() - 1))
    overlap, sizes = ((values * weights).sum(axes) for values in (predicted * truth, predicted + truth))
    return (1 - (2 * overlap + 1) / (sizes + 1)).mean()


def one_loss(output, logits, targets, settings, weights, are_tags):
    kind = settings["type"]
    errors = {"mse": F.mse_loss, "l1": F.l1_loss, "huber": F.huber_loss}
    if kind in errors:
        delta = {"delta": settings["delta"]} if "delta" in settings else {}
        return by_sample(errors[kind](output, targets, reduction="none", **delta), weights).mean()

    if are_tags or logits.shape[-1] == 1:
        targets = targets.reshape(logits.shape)
    kept = targets != settings.get("ignoreIndex", -100)
    truth = targets * kept
    if targets.shape != logits.shape:
        truth = F.one_hot(truth.long(), logits.shape[-1]) * kept[..., None]
    if kind == "custom":
        values = formula_value(settings["formula"], {"output": output, "logits": logits, "target": truth.double()})
        return by_sample(values, weights).mean()

    if are_tags or logits.shape[-1] == 1:
        if kind == "dice":
            return dice(torch.sigmoid(logits), truth, by_sample(kept, weights))
        losses = (sigmoid_focal if kind == "focal" else binary_cross_entropy)(logits, truth, settings)
        return by_sample(losses, weights)[kept].mean()
    kept = truth.sum(-1) > 0
    if kind == "dice":
        return dice(F.softmax(logits, -1), truth, by_sample(kept, weights)[..., None])
    if kind == "focal":
        return by_sample(softmax_focal(logits, truth, settings), weights)[kept].mean()
    return cross_entropy(logits, targets, settings, weights, kept)


def loss_of(output, logits, targets, entries, weights, are_tags):
    """The weighted sum of a list of losses. `weights` has one for each sample."""
    return sum(each.get("weight", 1) * one_loss(output, logits, targets, each, weights, are_tags) for each in entries)
