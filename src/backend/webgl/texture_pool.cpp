#include "backend/webgl/texture_pool.h"

#include <algorithm>

#include "graph/heap_sort.h"

namespace convlet::webgl {
namespace {

// A tiling GPU loads and stores all of a render target, however little is drawn, so small tensors stay out of large
// ones.
constexpr int kMaxOversize = 16;
constexpr int kSmallTexture = 1024;  // texels

struct Slot {
  TexelFormat format = TexelFormat::Float;
  Extent extent;
  std::vector<const Storage*> tenants;
};

struct Assignment {
  int slot = -1;
  TextureLayout layout;
};

std::optional<TextureLayout> try_slot(const Slot& slot, const Storage& storage, const TextureLayout& own) {
  const Extent needed = own.extent(storage.matrix);
  if (slot.format != storage.format || (storage.exact && slot.extent != needed) ||
      slot.extent.texels() > kMaxOversize * needed.texels() + kSmallTexture) {
    return std::nullopt;
  }
  for (const Storage* tenant : slot.tenants) {
    if (tenant->first <= storage.last && storage.first <= tenant->last) return std::nullopt;
  }
  return fit_layout(own, storage.matrix, slot.extent);
}

// Largest first, each into the smallest slot that is free for its whole life, or else into a new one. Tensors cannot
// share a texture at the same time, since a pass may not read the texture that it draws to.
std::vector<Assignment> assignment(std::span<const Storage> storages, std::vector<Slot>& slots, const Limits& limits) {
  std::vector<std::pair<int64_t, int>> order;
  for (int i = 0; i < static_cast<int>(storages.size()); ++i) {
    if (storages[i].kind == Storage::Kind::Working) order.emplace_back(-storages[i].matrix.positions(1), i);
  }
  heap_sort(order);

  std::vector<Assignment> assignments(storages.size());
  for (const auto& [size, index] : order) {
    const Storage& storage = storages[index];
    const TextureLayout own = own_layout(storage.matrix, storage.planes, limits);
    Assignment& best = assignments[index];
    for (int slot = 0; slot < static_cast<int>(slots.size()); ++slot) {
      if (best.slot >= 0 && slots[slot].extent.texels() >= slots[best.slot].extent.texels()) continue;
      if (const std::optional<TextureLayout> layout = try_slot(slots[slot], storage, own)) best = {slot, *layout};
    }
    if (best.slot < 0) {
      best = {static_cast<int>(slots.size()), own};
      slots.push_back({storage.format, own.extent(storage.matrix)});
    }
    slots[best.slot].tenants.push_back(&storage);
  }
  return assignments;
}

}  // namespace

std::vector<Lease> TexturePool::lease_working(std::span<const Storage> storages) {
  std::erase_if(working_, [](const auto& texture) { return texture.expired(); });
  std::vector<std::shared_ptr<const Texture>> textures;
  std::vector<Slot> slots;
  for (const auto& known : working_) {
    textures.push_back(known.lock());
    slots.push_back({textures.back()->format(), textures.back()->extent()});
  }
  const std::vector<Assignment> assignments = assignment(storages, slots, limits_);
  for (size_t slot = textures.size(); slot < slots.size(); ++slot) {
    textures.push_back(std::make_shared<const Texture>(context_, slots[slot].format, slots[slot].extent));
    working_.push_back(textures.back());
  }
  std::vector<Lease> leases(assignments.size());
  for (size_t i = 0; i < assignments.size(); ++i) {
    if (assignments[i].slot >= 0) leases[i] = {textures[assignments[i].slot], assignments[i].layout};
  }
  return leases;
}

int64_t TexturePool::working_bytes(std::span<const Storage> storages) const {
  std::vector<Slot> slots;
  assignment(storages, slots, limits_);
  int64_t bytes = 0;
  for (const Slot& slot : slots) bytes += slot.extent.texels() * texel_bytes(slot.format);
  return bytes;
}

int64_t TexturePool::held_bytes() const {
  int64_t bytes = 0;
  for (const auto& known : working_) {
    if (const auto texture = known.lock()) bytes += texture->bytes();
  }
  return bytes;
}

Lease TexturePool::lease_constant(const Storage& storage) {
  std::erase_if(constants_, [](const auto& entry) { return entry.second.values.expired(); });
  Uploaded& uploaded = constants_[{storage.values.owner().get(), storage.matrix.channels}];
  Lease lease{uploaded.texture.lock(), own_layout(storage.matrix, 1, limits_)};
  if (!lease.texture) {
    lease.texture = std::make_shared<const Texture>(context_, storage.format, lease.layout.extent(storage.matrix));
    upload({lease.texture.get(), lease.layout, storage.matrix}, storage.values.bytes());
    uploaded = {storage.values.owner(), lease.texture};
  }
  return lease;
}

}  // namespace convlet::webgl
