#include "probe/choices.h"

#include <utility>

#include "backend/probe.h"
#include "graph/error.h"
#include "graph/op_name.h"

namespace convlet::probe {
namespace {

std::vector<std::string>* recorded = nullptr;
std::string pending;  // the choices of the kernel that is being planned, each after a space

const char* name_of(Choice choice) {
  switch (choice) {
    case Choice::Depthwise:
      return "depthwise";
    case Choice::Direct:
      return "direct";
    case Choice::InPlace:
      return "in-place";
    case Choice::Narrow:
      return "narrow";
    case Choice::Pooled:
      return "pooled";
    case Choice::Prepacked:
      return "prepacked";
    case Choice::Sparse:
      return "sparse";
    case Choice::Winograd:
      return "winograd";
    case Choice::Words:
      return "words";
    case Choice::ShortSums:
      return "short-sums";
    case Choice::BytePairs:
      return "byte-pairs";
    case Choice::ByteQuads:
      return "byte-quads";
    case Choice::SignedQuads:
      return "signed-quads";
    case Choice::Requantized:
      return "requantized";
    case Choice::Table:
      return "table";
    case Choice::Bias:
      return "bias";
    case Choice::Clamp:
      return "clamp";
    case Choice::Rest:
      return "rest";
    case Choice::RestApart:
      return "rest-apart";
    case Choice::General:
      return "general";
    case Choice::Halving:
      return "halving";
    case Choice::Blocks:
      return "blocks";
    case Choice::Runs:
      return "runs";
    case Choice::Strided:
      return "strided";
    case Choice::Grouped:
      return "grouped";
    case Choice::Gathered:
      return "gathered";
  }
  __builtin_unreachable();
}

}  // namespace

ChoiceRecorder::ChoiceRecorder(std::vector<std::string>& descriptions) {
  recorded = &descriptions;
  pending.clear();
}

ChoiceRecorder::~ChoiceRecorder() { recorded = nullptr; }

bool is_linked() { return true; }

void note(Choice choice) {
  if (recorded != nullptr) pending += text(" ", name_of(choice));
}

void note_planned(std::string_view backend, const Op& op, std::string_view shader_key) {
  if (recorded == nullptr) return;
  recorded->push_back(
      text(backend, " ", op_name(op), std::exchange(pending, {}), shader_key.empty() ? "" : " ", shader_key));
}

}  // namespace convlet::probe
