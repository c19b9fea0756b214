#include "backend/webgl/program.h"

#include <algorithm>

#include "backend/probe.h"
#include "graph/error.h"

namespace convlet::webgl {

ShaderProgram::ShaderProgram(SharedResources& resources, RenderPlan render_plan, std::span<Buffer* const> variables)
    : resources_(resources),
      render_plan_(std::move(render_plan)),
      views_(render_plan_.storages.size()),
      variables_(render_plan_.storages.size()) {
  resources.context.enter();
  // Textures come first: allocating one waits for the device, and would wait behind the compiler.
  for (size_t i = 0; i < views_.size(); ++i) {
    Storage& storage = render_plan_.storages[i];
    if (storage.kind == Storage::Kind::Constant) {
      const Lease& lease = constants_.emplace_back(resources.pool.lease_constant(storage));
      views_[i] = {lease.texture.get(), lease.layout, storage.matrix};
      storage.values = {};
    } else if (storage.kind != Storage::Kind::Working) {
      variables_[i] = static_cast<Variable*>(variables[storage.variable]);
      expect(variables_[i]->matrix() == storage.matrix, "a variable keeps the shape that it was allocated with");
      if (storage.kind == Storage::Kind::NextVariable) variables_[i]->prepare_for_updates();
    }
  }
  for (const RenderPass& pass : render_plan_.passes) shaders_.push_back(&resources.shaders.get(pass.shader));
  for (const ShaderSpec& spec : render_plan_.precompiled_shaders) resources.shaders.get(spec);
  glFlush();
  for (const StoredTensor& tensor : render_plan_.inputs) inputs_.emplace_back(*this, tensor);
  for (const StoredTensor& tensor : render_plan_.outputs) outputs_.emplace_back(*this, tensor);
  resources.programs.insert(this);
}

ShaderProgram::~ShaderProgram() { resources_.programs.erase(this); }

bool ShaderProgram::ready() {
  resources_.context.enter();
  if (!std::ranges::all_of(shaders_, &Shader::compiled)) return false;
  finish_shaders();
  return true;
}

void ShaderProgram::finish_shaders() {
  for (size_t i = runners_.size(); i < shaders_.size(); ++i) {
    shaders_[i]->finish();
    runners_.emplace_back(resources_.context, render_plan_.passes[i], *shaders_[i]);
  }
}

void ShaderProgram::prepare_memory() {
  resources_.context.enter();
  if (working_.empty()) {
    working_ = resources_.pool.lease_working(render_plan_.storages);
    for (size_t i = 0; i < working_.size(); ++i) {
      const auto& [texture, layout] = working_[i];
      if (texture) views_[i] = {texture.get(), layout, render_plan_.storages[i].matrix};
    }
  }
  if (probe::is_linked() && resources_.poison && !std::exchange(poisoned_, true)) {
    std::set<const Texture*> done{nullptr};
    for (const Lease& lease : working_) {
      if (done.insert(lease.texture.get()).second) lease.texture->poison();
    }
  }
}

void ShaderProgram::run_timed(std::span<NodeCost> costs) {
  Stopwatch stopwatch;
  for (size_t i = 0; i < runners_.size(); ++i) {
    const int64_t draws = usage_counts().draws;
    runners_[i].run(views_);
    // Few browsers have timer queries, and glFinish does not wait. Reading a texel of the target does.
    std::array<GLfloat, kLanes> texel{};
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_FLOAT, texel.data());
    NodeCost& cost = costs[render_plan_.passes[i].node];
    cost.milliseconds += stopwatch.lap();
    cost.draws += static_cast<int>(usage_counts().draws - draws);
  }
}

void ShaderProgram::run(std::span<NodeCost> costs) {
  prepare_memory();
  finish_shaders();
  const auto is_next = [&](size_t i) { return render_plan_.storages[i].kind == Storage::Kind::NextVariable; };
  for (size_t i = 0; i < views_.size(); ++i) {
    if (variables_[i]) views_[i] = is_next(i) ? variables_[i]->next() : variables_[i]->current();
  }
  if (costs.empty()) {
    for (RenderPassRunner& runner : runners_) runner.run(views_);
  } else {
    run_timed(costs);
  }
  for (size_t i = 0; i < views_.size(); ++i) {
    if (is_next(i)) variables_[i]->advance();
  }
  poisoned_ = false;
  glFlush();
}

void ShaderProgram::release_working_memory() {
  for (RenderPassRunner& runner : runners_) runner.forget_targets();
  working_.clear();
  poisoned_ = false;
}

TextureView ShaderProgram::Port::view() const {
  const TextureView& stored = program_.views_[tensor_.storage];
  expect(!program_.working_.empty() && stored.texture != nullptr, "outputs are read straight after a run");
  return {stored.texture, stored.layout, tensor_.matrix};
}

void ShaderProgram::Port::write(Bytes values) {
  program_.prepare_memory();
  upload(view(), values);
}

void ShaderProgram::Port::read(Readback& into) {
  static_cast<TextureReadback&>(into).start(view(), tensor_.is_read_as_bytes);
}

}  // namespace convlet::webgl
