// Cells run along the last axis throughout, so that the work on all pairs of a true box and a cell is vectorised.
#include "train/detection_loss.h"

namespace convlet {
namespace {

// A cell can take a box whose centre is less than this many strides from its own, along both axes.
constexpr double kReach = 1.5;
// A box gets as many cells as the overlaps of its best ones add up to. This many count as its best.
constexpr int kMostCellsForBox = 10;
constexpr double kOverlapMeritWeight = 3;
constexpr double kBoxLossWeight = 5;
// Below the merit of any cell that is within reach.
constexpr double kNoMerit = -1e9;
// Keeps the areas of wild boxes finite.
constexpr double kLargestLogSize = 10;
constexpr double kTiny = 1e-7;

// Each is [cells].
struct GridCells {
  Value stride;
  Value column;
  Value row;
};

GridCells grid_cells(Graph& graph, const std::vector<int>& grids) {
  std::vector<float> strides;
  std::vector<float> columns;
  std::vector<float> rows;
  for (size_t at = 0; at < grids.size(); at += 3) {
    for (int row = 0; row < grids[at + 1]; ++row) {
      for (int column = 0; column < grids[at + 2]; ++column) {
        strides.push_back(static_cast<float>(grids[at]));
        columns.push_back(static_cast<float>(column));
        rows.push_back(static_cast<float>(row));
      }
    }
  }
  const Shape shape{static_cast<int>(strides.size())};
  return {constant(graph, shape, strides), constant(graph, shape, columns), constant(graph, shape, rows)};
}

struct Corners {
  Value left;
  Value top;
  Value right;
  Value bottom;

  Value area() const { return (right - left) * (bottom - top); }
};

Corners corners_along(Value values, int axis) {
  const auto field = [&](int index) { return slice(values, axis, index, 1); };
  return {field(0), field(1), field(2), field(3)};
}

// From [batch, 4, cells].
Corners decode_boxes(Value boxes, const GridCells& cells) {
  const auto field = [&](int index) { return slice(boxes, 1, index, 1); };
  const auto half_size = [&](int index) { return exp(minimum(field(index), kLargestLogSize)) * cells.stride * 0.5; };
  const Value x = (field(0) + cells.column) * cells.stride;
  const Value y = (field(1) + cells.row) * cells.stride;
  const Value half_width = half_size(2);
  const Value half_height = half_size(3);
  return {x - half_width, y - half_height, x + half_width, y + half_height};
}

struct Overlap {
  Value intersection;
  Value joint;  // the area of the union

  Overlap(const Corners& a, const Corners& b)
      : intersection(maximum(minimum(a.right, b.right) - maximum(a.left, b.left), 0) *
                     maximum(minimum(a.bottom, b.bottom) - maximum(a.top, b.top), 0)),
        joint(a.area() + b.area() - intersection + kTiny) {}

  Value share() const { return intersection / joint; }
};

// The largest value of each row that is below `bound`, or else `otherwise`.
Value largest_below(Value values, Value bound, double otherwise) {
  return reduce(op::Reduction::Max, select(less(values, bound), values, otherwise), {2});
}

// Of each row of `overlaps` [batch, boxes, cells]. Equal values count once.
Value sum_of_largest(Value overlaps) {
  Value value = reduce(op::Reduction::Max, overlaps, {2});
  Value gathered = value;
  for (int taken = 1; taken < kMostCellsForBox; ++taken) {
    value = largest_below(overlaps, value, 0);
    gathered = gathered + value;
  }
  return gathered;
}

// The value in each row of `merits` whose rank is that row's `count`, rounded down, and at least the first.
Value value_at_rank(Value merits, Value count) {
  Value value = reduce(op::Reduction::Max, merits, {2});
  Value found = value;
  for (int place = 2; place <= kMostCellsForBox; ++place) {
    value = largest_below(merits, value, kNoMerit);
    found = select(less(count, place), found, value);
  }
  return found;
}

// [batch, boxes, cells]: minus the binary cross-entropy of each cell's scores against each box's class.
Value class_merits(Value logits, Value one_hot) {
  const Value both = sigmoid(slice(logits, 1, 0, 1)) * sigmoid(slice(logits, 1, 1, one_hot.size(2)));
  const Value score = clamp(sqrt(both), kTiny, 1 - 10 * kTiny);
  const Value if_absent = log(1 - score);
  return matmul(one_hot, log(score) - if_absent) + sum(if_absent, {1});
}

// [batch, boxes, cells]: 1 where a cell is to predict a box. Each box claims its best cells, and a cell that several
// claim goes to the one that it suits best.
Value assign_cells(const Corners& found, Value logits, Value truth, Value one_hot, const GridCells& cells) {
  const Corners boxes = corners_along(truth, 2);
  const auto is_near = [&](Value low, Value high, Value position) {
    return less(abs((low + high) * 0.5 - (position + 0.5) * cells.stride), kReach * cells.stride);
  };
  const Value is_used = less(-0.5, slice(truth, 2, 4, 1));
  const Value is_candidate =
      is_used * is_near(boxes.left, boxes.right, cells.column) * is_near(boxes.top, boxes.bottom, cells.row);
  const Value overlaps = is_candidate * Overlap(found, boxes).share();
  const Value merits =
      select(is_candidate, kOverlapMeritWeight * log(overlaps + kTiny) + class_merits(logits, one_hot), kNoMerit);
  const Value claims = select(less(merits, value_at_rank(merits, sum_of_largest(overlaps))), kNoMerit, merits);
  return less(kNoMerit, claims) * equal(claims, reduce(op::Reduction::Max, claims, {1}));
}

// The usual form with abs would have a wrong gradient at 0.
Value entropy_of_logits(Value logits, Value targets) {
  const Value largest = detach(maximum(logits, 0));
  return largest + log(exp(-largest) + exp(logits - largest)) - logits * targets;
}

}  // namespace

Summands detection_loss(const Loss& loss, LossOperands& operands) {
  const Value logits = transpose(operands.output(loss.outputs.at(1)), {0, 2, 1});
  Graph& graph = *logits.graph;
  const GridCells cells = grid_cells(graph, loss.grids);
  const Corners found = decode_boxes(transpose(operands.output(loss.outputs.at(0)), {0, 2, 1}), cells);
  const Value truth = operands.target(loss.targets.at(0), {logits.size(0), loss.most_boxes, 5});
  const Value one_hot = equal(slice(truth, 2, 4, 1), iota(graph, loss.classes));

  const Corners fixed{detach(found.left), detach(found.top), detach(found.right), detach(found.bottom)};
  const Value assignment = assign_cells(fixed, detach(logits), truth, one_hot, cells);
  // A cell has several boxes only where they tie, as duplicates do. It then learns their mean.
  const Value box_count = sum(assignment, {1});
  const Value has_box = less(0, box_count);
  const Value wanted = matmul(concat({slice(truth, 2, 0, 4), one_hot}, 2), assignment, true) / maximum(box_count, 1);

  const Corners box = corners_along(wanted, 1);
  const Overlap overlap(found, box);
  const Value hull = Corners{minimum(found.left, box.left), minimum(found.top, box.top),
                             maximum(found.right, box.right), maximum(found.bottom, box.bottom)}
                         .area();
  // One less the generalised intersection over union.
  const Value box_loss = 2 - overlap.share() - overlap.joint / (hull + kTiny);
  const Value class_targets = slice(wanted, 1, 4, loss.classes) * detach(overlap.share());
  const Value class_loss = sum(entropy_of_logits(slice(logits, 1, 1, loss.classes), class_targets), {1});
  const Value object_loss = entropy_of_logits(slice(logits, 1, 0, 1), has_box);
  return {object_loss + has_box * (kBoxLossWeight * box_loss + class_loss), maximum(total(has_box), 1)};
}

}  // namespace convlet
