// Shares textures among the tensors of a run, and among the programs of a back end.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "backend/webgl/render_plan.h"

namespace convlet::webgl {

struct Lease {
  std::shared_ptr<const Texture> texture;
  TextureLayout layout;
};

// Leases own the textures; the pool only knows which ones exist.
class TexturePool {
 public:
  TexturePool(const Context& context, const Limits& limits) : context_(context), limits_(limits) {}

  // A lease for each working storage, and an empty one for the others. Fails with OUT_OF_MEMORY.
  std::vector<Lease> lease_working(std::span<const Storage> storages);
  // What those would take from an empty pool.
  int64_t working_bytes(std::span<const Storage> storages) const;
  // The bytes of the working textures that exist.
  int64_t held_bytes() const;

  // Uploads a constant, unless another program has.
  Lease lease_constant(const Storage& storage);

 private:
  struct Uploaded {
    std::weak_ptr<const void> values;  // once expired, other values may have this address
    std::weak_ptr<const Texture> texture;
  };

  const Context& context_;
  Limits limits_;
  std::vector<std::weak_ptr<const Texture>> working_;
  std::map<std::pair<const void*, int>, Uploaded> constants_;  // by values and channels
};

}  // namespace convlet::webgl
