// Follows a model's tensors back to where they come from, without shapes.
#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet::onnx {

// Finds the node that makes each tensor. The model must outlive this.
class Producers {
 public:
  explicit Producers(const Model& model);

  bool has(const std::string& tensor) const { return nodes_.contains(tensor); }
  // The node that makes a tensor from at least one input, or null.
  const Node* computing(const std::string& tensor) const;

 private:
  std::map<std::string, const Node*> nodes_;
};

bool is_one_of(const Node& node, std::initializer_list<std::string_view> operators);

// The wanted tensors and all that they are computed from, going no further back than the `given` ones.
std::set<std::string> find_ancestors(const Model& model, const std::vector<std::string>& wanted,
                                     const std::set<std::string>& given = {});

// The tensors whose values decide a shape or an attribute. The search goes back no further than a layer with weights,
// or a node that reads data on the host: what those give is found by running the model.
std::set<std::string> find_deciding_tensors(const Model& model);

// The tensors whose values follow from the values of these, and not from their shapes alone. They are included.
std::set<std::string> find_descendants(const Model& model, std::set<std::string> sources);

bool produces_any(const Node& node, const std::set<std::string>& tensors);
bool reads_any(const Node& node, const std::set<std::string>& tensors);
void add_outputs(const Node& node, std::set<std::string>& tensors);

}  // namespace convlet::onnx
