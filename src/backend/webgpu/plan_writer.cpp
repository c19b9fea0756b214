#include "backend/webgpu/plan_writer.h"

#include <algorithm>
#include <utility>

#include "graph/heap_sort.h"
#include "graph/text.h"

namespace convlet::webgpu {
namespace {

void append(std::vector<int>& list, std::initializer_list<int> values) {
  for (const int value : values) list.push_back(value);
}

}  // namespace

bool is_signed(ElementType type) {
  return type == ElementType::Int8 || type == ElementType::Int16 || type == ElementType::Int32 ||
         type == ElementType::Int64;
}

Tensor PlanWriter::add_storage(Storage::Kind kind, ElementType type, int element_size, int count) {
  plan.storages.push_back({.kind = kind, .element_size = element_size, .count = count, .first = plan.dispatch_count});
  return {static_cast<int>(plan.storages.size()) - 1, type};
}

void PlanWriter::set(std::string_view names, std::initializer_list<int> values) {
  setting_names_ += text(names, " ");
  append(settings_, values);
}

void PlanWriter::set_integer_type(ElementType type) {
  set("bits is_signed", {type == ElementType::Bool ? 1 : 8 * element_size(type), is_signed(type)});
}

void PlanWriter::write(int result, Tensor tensor, bool is_aligned) {
  bind(text("result", result), tensor, is_aligned, Access::Write);
}

void PlanWriter::bind_faults() {
  if (plan.faults < 0) plan.faults = add_storage(Storage::Kind::Constant, ElementType::Uint32, 4, kFaultWords).storage;
  bind("faults", {plan.faults, ElementType::Uint32}, false, Access::Atomic);
}

void PlanWriter::bind(std::string_view name, Tensor tensor, bool is_aligned, Access access) {
  storage(tensor).last = plan.dispatch_count;
  tensor_names_ += text(name, " ");
  append(tensors_, {tensor.storage, static_cast<int>(access), storage(tensor).element_size,
                    tensor.type == ElementType::Float, is_signed(tensor.type), is_aligned});
}

void PlanWriter::dispatch(const char* shader, int invocations, int cost) {
  plan.dispatches += text("[", node, ",", invocations, ",", cost, ",", settings_, ",", tensors_, ",\"");
  plan.dispatches += text(shader, "\",\"", setting_names_, "\",\"", tensor_names_, "\",\"", statements, "\"]\n");
  ++plan.dispatch_count;
  for (std::string* part : {&setting_names_, &tensor_names_, &statements}) part->clear();
  settings_.clear();
  tensors_.clear();
}

// The largest go first, each into the smallest buffer that is free for all of its life.
DispatchPlan PlanWriter::finish() && {
  std::vector<int64_t> order;  // the negative size above the position
  for (int at = 0; at < std::ssize(plan.storages); ++at) {
    const Storage& storage = plan.storages[at];
    if (storage.kind != Storage::Kind::Working) continue;
    order.push_back(at - (padded_bytes(storage.count, storage.element_size) << 32));
  }
  heap_sort(order);
  const auto storage_at = [&](int place) -> Storage& { return plan.storages[static_cast<uint32_t>(order[place])]; };

  std::vector<int> refused_to;  // by buffer: the latest place that found it in use
  for (int place = 0; place < std::ssize(order); ++place) {
    Storage& storage = storage_at(place);
    for (int earlier = 0; earlier < place; ++earlier) {
      const Storage& other = storage_at(earlier);
      if (other.first <= storage.last && storage.first <= other.last) refused_to[other.index] = place;
    }
    storage.index = static_cast<int>(refused_to.size()) - 1;
    while (storage.index >= 0 && refused_to[storage.index] == place) --storage.index;
    if (storage.index >= 0) continue;
    storage.index = static_cast<int>(refused_to.size());
    refused_to.push_back(place);
    plan.working_bytes.push_back(static_cast<int>(padded_bytes(storage.count, storage.element_size)));
  }
  return std::move(plan);
}

}  // namespace convlet::webgpu
