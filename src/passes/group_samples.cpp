// A training step is cut up by its batch norms, and between two of them each node streams whole tensors through memory.
// This finds runs of nodes that treat samples apart, or only sum over them. Such a run takes one group of samples at a
// time, so what its nodes hand each other stays in one core's cache, and they need no barrier between them.
#include <algorithm>

#include "graph/rounding.h"
#include "passes/passes.h"

namespace convlet {
namespace {

// A smaller tensor is in the cache anyway.
constexpr int kUncachedFloats = 1 << 18;
// The largest tensor of a group.
constexpr int kMostGroupFloats = 1 << 18;
// Each group packs a filter anew, and sums its gradient apart. Winograd's method makes that dearer for wider windows.
constexpr int kFewestPixels = 128;
constexpr int kFewestWindowPixels = 2048;
// How far ahead a run looks for further nodes.
constexpr int kReach = 48;

template <class... Ops>
bool is_one_of(const Node& node) {
  return (std::holds_alternative<Ops>(node.op) || ...);
}

bool is_summed(const Node& node) {
  const auto* reduce = std::get_if<op::Reduce>(&node.op);
  return reduce != nullptr ? reduce->first == 0 : is_one_of<op::ConvFilterGradient>(node);
}

// Whether so many groups would keep eight threads busy for four fifths of the time. The real number of threads must not
// bear on a result.
bool suits_threads(int groups) { return 5 * groups >= 4 * round_up(groups, 8) && groups >= 8; }

bool has_filter(const Node& node) { return is_one_of<op::Conv, op::ConvInputGradient>(node); }

// Whether a node's input has an entry for each sample.
bool is_sliced(const Graph& graph, const Node& node, size_t input, int batch) {
  const Shape& shape = graph.shape(node.inputs[input]);
  return rank(shape) == 4 && shape[0] == batch && !(input == 1 && has_filter(node));
}

struct SampleRun {
  int batch = 0;
  int samples = 1;  // in a group
  int largest = 0;  // tensor, in floats
  std::vector<int> members;
};

class SampleGrouping {
 public:
  explicit SampleGrouping(const Graph& graph)
      : graph_(graph), rewriter_(graph), is_placed_(graph.node_count()), last_reader_(graph.value_count()) {
    for (int at = 0; at < graph.node_count(); ++at) {
      for (const ValueId input : node(at).inputs) last_reader_[input] = at;
      if (is_source(node(at).op)) place(at);
    }
  }

  // Gives the graph with the nodes of each run next to each other.
  Graph order() {
    for (int at = 0; at < graph_.node_count(); ++at) {
      if (is_placed_[at]) continue;
      SampleRun run;
      if (try_to_add(run, at)) {
        for (int next = at + 1; next < std::min(at + kReach, graph_.node_count()); ++next) try_to_add(run, next);
      }
      const auto reduces = [&](int member) { return is_one_of<op::Reduce>(node(member)); };
      if (run.largest < kUncachedFloats || std::ssize(run.members) - std::ranges::count_if(run.members, reduces) < 2) {
        place(at);
        continue;
      }
      const int first = rewriter_.graph().node_count();
      for (const int member : run.members) {
        recompute_input(member, run.batch);
        place(member);
      }
      runs.push_back({first, rewriter_.graph().node_count(), run.batch, run.batch / run.samples});
    }
    // Rewriter::finish would also drop unused nodes, and so move the runs.
    Graph& result = rewriter_.graph();
    for (const ValueId output : graph_.outputs) result.outputs.push_back(rewriter_[output].id);
    for (const Update& update : graph_.updates) result.updates.push_back({update.variable, rewriter_[update.value].id});
    return std::move(result);
  }

  std::vector<GroupedRun> runs;

 private:
  const Node& node(int at) const { return graph_.nodes()[at]; }

  void place(int at) {
    rewriter_.copy(node(at));
    is_placed_[at] = true;
  }

  // The shape whose first axis counts the node's samples, or an empty one if it cannot take them in groups.
  Shape domain_of(const Node& node) const {
    if (const auto* reduce = std::get_if<op::Reduce>(&node.op)) {
      const bool adds_up = reduce->first > 0 || (reduce->reduction == op::Reduction::Sum && reduce->last >= 3);
      return adds_up && node.outputs.size() == 1 ? reduce->shape : Shape{};
    }
    if (is_one_of<op::ConvFilterGradient>(node)) return graph_.shape(node.inputs[1]);
    int axis = is_one_of<op::Map, op::MaxPool, op::MaxPoolGradient>(node) || has_filter(node) ? 1 : 0;
    if (const auto* resample = std::get_if<op::Resample>(&node.op)) axis = resample->axis;
    if (const auto* slice = std::get_if<op::Slice>(&node.op)) axis = slice->axis;
    if (const auto* concat = std::get_if<op::Concat>(&node.op)) axis = concat->axis;
    return axis > 0 ? graph_.shape(node.outputs[0]) : Shape{};
  }

  int fewest_pixels(const Node& node) const {
    if (!has_filter(node) && !is_one_of<op::ConvFilterGradient>(node)) return 0;
    const Shape& filter = graph_.shape(has_filter(node) ? node.inputs[1] : node.outputs[0]);
    return filter[2] == 1 ? 0 : filter[0] * filter[1] == 1 ? kFewestPixels : kFewestWindowPixels;
  }

  bool try_to_add(SampleRun& run, int at) const {
    const Node& candidate = node(at);
    const Shape domain = is_placed_[at] ? Shape{} : domain_of(candidate);
    if (rank(domain) != 4 || (run.batch > 0 && domain[0] != run.batch)) return false;
    const int batch = domain[0];
    int largest = std::max(run.largest, element_count(domain));
    bool is_linked = run.members.empty();
    for (size_t i = 0; i < candidate.inputs.size(); ++i) {
      const ValueId input = candidate.inputs[i];
      const bool sliced = is_sliced(graph_, candidate, i, batch);
      bool is_ready = is_placed_[graph_.producer_index(input)];
      for (const int member : run.members) {
        const bool makes = sliced && member == graph_.producer_index(input) && !is_summed(node(member));
        is_ready = is_ready || makes;
        is_linked = is_linked || makes || (sliced && std::ranges::count(node(member).inputs, input) > 0);
      }
      if (!is_ready || graph_.element_type(input) != ElementType::Float) return false;
      if (sliced) largest = std::max(largest, element_count(graph_.shape(input)));
    }
    const auto is_made_here = [&](const Update& update) { return graph_.producer_index(update.value) == at; };
    if (!is_linked || std::ranges::any_of(graph_.updates, is_made_here)) return false;
    // Each shard of the groups has a sum of its own.
    if (is_summed(candidate) && element_count(graph_.shape(candidate.outputs[0])) > largest / batch) return false;

    int samples = std::max(run.samples, divide_up(fewest_pixels(candidate), domain[1] * domain[2]));
    while (samples < batch && (batch % samples != 0 || !suits_threads(batch / samples))) ++samples;
    if (samples >= batch || largest / batch * samples > kMostGroupFloats) return false;
    run.batch = batch;
    run.samples = samples;
    run.largest = largest;
    run.members.push_back(at);
    return true;
  }

  // A filter gradient is the last to read a normalised tensor. If that comes from one which is kept anyway, a group
  // computes it anew, and the forward pass need not store it.
  void recompute_input(int at, int batch) {
    if (!is_one_of<op::ConvFilterGradient>(node(at))) return;
    const ValueId input = node(at).inputs[0];
    const Node& map = graph_.producer(input);
    if (!is_one_of<op::Map>(map) || map.outputs.size() > 1 || last_reader_[input] != at) return;
    int sources = 0;
    for (size_t i = 0; i < map.inputs.size(); ++i) {
      if (is_sliced(graph_, map, i, batch)) sources += last_reader_[map.inputs[i]] > at ? 1 : 2;
    }
    const int position = rewriter_.graph().producer_index(rewriter_[input].id);
    const auto holds_map = [&](const GroupedRun& run) { return run.first <= position && position < run.end; };
    if (sources != 1 || std::ranges::none_of(runs, holds_map)) return;
    const std::vector<Value> operands = rewriter_.visit(map);
    rewriter_.visit(node(at));
    rewriter_.replace(input, emit(rewriter_.graph(), map.op, operands));
  }

  const Graph& graph_;
  Rewriter rewriter_;
  std::vector<bool> is_placed_;   // by node
  std::vector<int> last_reader_;  // by value
};

// Writes a run's nodes for one group. What they take from outside are its inputs, and what outlives them its outputs.
void write_body(const Graph& graph, const std::vector<int>& uses, GroupedRun& run) {
  Graph body;
  std::vector<ValueId> moved(graph.value_count(), -1);
  std::vector<int> inner_uses(graph.value_count());
  const int samples = run.batch / run.groups;
  const std::span<const Node> nodes = std::span(graph.nodes()).subspan(run.first, run.end - run.first);
  for (const Node& node : nodes) {
    std::vector<ValueId> inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId value = node.inputs[i];
      Shape shape = graph.shape(value);
      if (is_sliced(graph, node, i, run.batch)) shape[0] = samples;
      if (moved[value] < 0 || body.shape(moved[value]) != shape) {
        moved[value] = input(body, shape).id;
        run.inputs.push_back(value);
      }
      inputs.push_back(moved[value]);
      ++inner_uses[value];
    }
    Op op = node.op;
    if (auto* map = std::get_if<op::Map>(&op)) map->shape[0] = samples;
    if (auto* reduce = std::get_if<op::Reduce>(&op)) reduce->shape[0] = samples;
    ValueId result = body.add(std::move(op), inputs);
    for (const ValueId output : node.outputs) moved[output] = result++;
  }
  std::vector<ValueId> outside = body.inputs;
  for (const Node& node : nodes) {
    for (const ValueId output : node.outputs) {
      if (uses[output] == inner_uses[output]) continue;
      body.outputs.push_back(moved[output]);
      run.outputs.push_back(output);
      if (!is_summed(node)) outside.push_back(moved[output]);
    }
  }
  run.body = std::make_shared<const Plan>(plan_memory(body, {}, true, outside));
}

}  // namespace

Plan plan_for_cache(const Graph& graph) {
  if (graph.updates.empty()) return plan_memory(graph, {}, true);
  SampleGrouping grouping(graph);
  const Graph ordered = grouping.order();
  const std::vector<int> uses = ordered.use_counts();
  for (GroupedRun& run : grouping.runs) write_body(ordered, uses, run);
  return plan_memory(ordered, std::move(grouping.runs), true);
}

}  // namespace convlet
