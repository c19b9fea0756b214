"""Prints the detection loss and its gradients for the case on standard input, one true box after another."""
import json
import sys

import torch
import torch.nn.functional as F

case = json.load(sys.stdin)
classes = case["classes"]
cells = torch.tensor(
    [(x, y, stride) for stride, rows, columns in case["grids"] for y in range(rows) for x in range(columns)],
    dtype=torch.float64,
)
corner, stride = cells[:, :2], cells[:, 2:]
boxes = torch.tensor(case["boxes"], dtype=torch.float64).view(-1, len(cells), 4).requires_grad_()
logits = torch.tensor(case["logits"], dtype=torch.float64).view(-1, len(cells), 1 + classes).requires_grad_()


def area(low, high):
    return (high - low).clamp(min=0).prod(-1)


def overlaps(a, b):
    """The intersection over union, and its generalised form."""
    shared = area(torch.max(a[..., :2], b[..., :2]), torch.min(a[..., 2:], b[..., 2:]))
    union = area(a[..., :2], a[..., 2:]) + area(b[..., :2], b[..., 2:]) - shared
    hull = area(torch.min(a[..., :2], b[..., :2]), torch.max(a[..., 2:], b[..., 2:]))
    return shared / union, shared / union - (hull - union) / hull


total, assigned = 0, 0
for raw, scores, truth in zip(boxes, logits, case["truth"]):
    centre, half = (raw[:, :2] + corner) * stride, raw[:, 2:].exp() * stride / 2
    found = torch.cat([centre - half, centre + half], 1)
    owners = {}
    with torch.no_grad():
        chances = (scores[:, :1].sigmoid() * scores[:, 1:].sigmoid()).sqrt()
        for *corners, index in truth:
            box = torch.tensor(corners, dtype=torch.float64)
            one_hot = F.one_hot(torch.tensor(index), classes).double()
            near = (((corner + 0.5) * stride - (box[:2] + box[2:]) / 2).abs() < 1.5 * stride).all(1).nonzero()[:, 0]
            iou = overlaps(found[near], box)[0]
            entropy = F.binary_cross_entropy(chances[near], one_hot.expand(len(near), -1), reduction="none").sum(1)
            cost = entropy - 3 * (iou + 1e-7).log()
            count = max(int(iou.topk(min(10, len(near))).values.sum()), 1)
            for at in cost.topk(count, largest=False).indices:
                cell = int(near[at])
                if cell not in owners or cost[at] < owners[cell][0]:
                    owners[cell] = (cost[at], box, one_hot)
    has_box = torch.tensor([float(cell in owners) for cell in range(len(cells))], dtype=torch.float64)
    total = total + F.binary_cross_entropy_with_logits(scores[:, 0], has_box, reduction="sum")
    for cell, (_, box, one_hot) in owners.items():
        iou, generalised = overlaps(found[cell], box)
        entropy = F.binary_cross_entropy_with_logits(scores[cell, 1:], one_hot * iou.detach(), reduction="sum")
        total = total + 5 * (1 - generalised) + entropy
    assigned += len(owners)

loss = total / max(assigned, 1)
loss.backward()
gradients = [torch.zeros_like(t) if t.grad is None else t.grad for t in (boxes, logits)]
print(json.dumps({"loss": loss.item(), "assigned": assigned, "gradients": [g.flatten().tolist() for g in gradients]}))
