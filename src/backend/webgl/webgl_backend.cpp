#include "backend/webgl/webgl_backend.h"

#include <bit>

#include "backend/probe.h"
#include "backend/webgl/program.h"
#include "graph/error.h"

namespace convlet::webgl {

struct Device {
  explicit Device(bool low_power) : context(low_power) {}

  Context context;
  ShaderCache shaders{context};
};

namespace {

std::weak_ptr<Device>& latest_device() {
  static std::weak_ptr<Device> device;
  return device;
}

std::shared_ptr<Device> live_device() {
  std::shared_ptr<Device> device = latest_device().lock();
  return device && !device->context.lost() ? device : nullptr;
}

std::shared_ptr<Device> shared_device(bool low_power) {
  std::shared_ptr<Device> device = live_device();
  if (!device) latest_device() = device = std::make_shared<Device>(low_power);
  return device;
}

int capped(int limit, int cap) { return cap > 0 ? std::min<int>(limit, std::bit_floor<unsigned>(cap)) : limit; }

Limits capped(const Limits& limits, const BackendOptions& options) {
  return {capped(limits.texture_size, options.max_texture_size), limits.layers,
          capped(limits.targets, options.max_draw_buffers)};
}

class WebglBackend final : public Backend {
 public:
  WebglBackend(std::shared_ptr<Device> device, const BackendOptions& options)
      : device_(std::move(device)),
        limits_(capped(device_->context.limits(), options)),
        half_precision_(options.half_precision),
        resources_{device_->context, device_->shaders, {device_->context, limits_}, options.poison} {}

  std::string_view name() const override { return "webgl"; }

  bool supports(const Graph& graph, const Node& node) const override { return can_lower(graph, node, limits_); }

  FusionLimits fusion_limits() const override { return kFusionLimits; }

  PooledGradient pooled_gradient(const Graph& graph, const Node& gradient, const Window& pool) const override {
    return gains_from_winners(graph, gradient, pool) ? PooledGradient::Always : PooledGradient::Never;
  }

  std::unique_ptr<Buffer> allocate(const Shape& shape) override {
    return std::make_unique<Variable>(device_->context, limits_, matrix_of(shape));
  }

  std::unique_ptr<Readback> make_readback() override { return std::make_unique<TextureReadback>(device_->context); }

  std::unique_ptr<Program> compile(const Plan& plan, std::span<Buffer* const> variables) override {
    RenderPlan render_plan = lower(plan.graph, limits_, half_precision_);
    if (probe::is_linked()) {
      for (const RenderPass& pass : render_plan.passes) {
        probe::note_planned("webgl", plan.graph.nodes()[pass.node].op, pass.shader.key());
      }
    }
    return std::make_unique<ShaderProgram>(resources_, std::move(render_plan), variables);
  }

  void release_working_memory() override {
    for (ShaderProgram* program : resources_.programs) program->release_working_memory();
    device_->context.make_current();
    glFlush();
  }

  int64_t held_working_bytes() const override { return resources_.pool.held_bytes(); }

 private:
  std::shared_ptr<Device> device_;
  Limits limits_;
  bool half_precision_;
  SharedResources resources_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendOptions& options) {
  return std::make_unique<WebglBackend>(shared_device(false), options);
}

DeviceHandle::DeviceHandle(bool low_power) : device_(shared_device(low_power)) {}

bool DeviceHandle::is_current() const { return live_device() == device_; }

void DeviceHandle::abandon() {
  if (is_current()) latest_device().reset();
}

const Limits& DeviceHandle::limits() const { return device_->context.limits(); }

std::string renderer() {
  const std::shared_ptr<Device> device = live_device();
  return device ? device->context.renderer() : "";
}

Usage usage() { return usage_counts(); }

}  // namespace convlet::webgl
