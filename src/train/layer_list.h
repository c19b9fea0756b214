// A model's nodes, grouped into the layers that its user knows.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet {

// A layer that LayerWriter wrote, or an imported node.
struct ListedLayer {
  std::string name;
  std::string type;  // the layer's, or the ONNX operator
  bool is_built = false;
  std::vector<std::string> nodes;
  std::string tensor;  // the one that leaves it; a built layer's images are NCHW there
};

// `built` gives the type of each layer that was built here, by name. The other nodes are listed only if the model
// `is_imported`: otherwise they just arrange its input and output.
std::vector<ListedLayer> list_layers(const onnx::Model& model, const std::map<std::string, std::string>& built,
                                     bool is_imported);

}  // namespace convlet
