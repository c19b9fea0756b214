#include "backend/webgl/program.h"

#include <algorithm>

#include "backend/probe.h"
#include "graph/error.h"

namespace convlet::webgl {

ShaderProgram::ShaderProgram(Workspace& workspace, Schedule schedule, std::span<Buffer* const> variables)
    : workspace_(workspace),
      schedule_(std::move(schedule)),
      images_(schedule_.storages.size()),
      variables_(schedule_.storages.size()) {
  workspace.context.enter();
  // Textures come first: allocating one waits for the device, and would wait behind the compiler.
  for (size_t i = 0; i < images_.size(); ++i) {
    Storage& storage = schedule_.storages[i];
    if (storage.kind == Storage::Kind::Constant) {
      const Lease& lease = constants_.emplace_back(workspace.pool.lease_constant(storage));
      images_[i] = {lease.texture.get(), lease.layout, storage.matrix};
      storage.values = {};
    } else if (storage.kind != Storage::Kind::Working) {
      variables_[i] = static_cast<Variable*>(variables[storage.variable]);
      expect(variables_[i]->matrix() == storage.matrix, "a variable keeps the shape that it was allocated with");
      if (storage.kind == Storage::Kind::NextVariable) variables_[i]->prepare_for_updates();
    }
  }
  for (const Pass& pass : schedule_.passes) shaders_.push_back(&workspace.shaders.get(pass.shader));
  for (const ShaderSpec& spec : schedule_.reserve_shaders) workspace.shaders.get(spec);
  glFlush();
  for (const Tensor& tensor : schedule_.inputs) inputs_.emplace_back(*this, tensor);
  for (const Tensor& tensor : schedule_.outputs) outputs_.emplace_back(*this, tensor);
  workspace.programs.insert(this);
}

ShaderProgram::~ShaderProgram() { workspace_.programs.erase(this); }

bool ShaderProgram::ready() {
  workspace_.context.enter();
  if (!std::ranges::all_of(shaders_, &Shader::compiled)) return false;
  finish_shaders();
  return true;
}

void ShaderProgram::finish_shaders() {
  for (size_t i = runners_.size(); i < shaders_.size(); ++i) {
    shaders_[i]->finish();
    runners_.emplace_back(workspace_.context, schedule_.passes[i], *shaders_[i]);
  }
}

void ShaderProgram::prepare_memory() {
  workspace_.context.enter();
  if (working_.empty()) {
    working_ = workspace_.pool.lease_working(schedule_.storages);
    for (size_t i = 0; i < working_.size(); ++i) {
      const auto& [texture, layout] = working_[i];
      if (texture) images_[i] = {texture.get(), layout, schedule_.storages[i].matrix};
    }
  }
  if (probe::is_linked() && workspace_.poison && !std::exchange(poisoned_, true)) {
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
    runners_[i].run(images_);
    // Few browsers have timer queries, and glFinish does not wait. Reading a texel of the target does.
    std::array<GLfloat, kLanes> texel{};
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_FLOAT, texel.data());
    NodeCost& cost = costs[schedule_.passes[i].node];
    cost.milliseconds += stopwatch.lap();
    cost.draws += static_cast<int>(usage_counts().draws - draws);
  }
}

void ShaderProgram::run(std::span<NodeCost> costs) {
  prepare_memory();
  finish_shaders();
  const auto is_next = [&](size_t i) { return schedule_.storages[i].kind == Storage::Kind::NextVariable; };
  for (size_t i = 0; i < images_.size(); ++i) {
    if (variables_[i]) images_[i] = is_next(i) ? variables_[i]->next() : variables_[i]->current();
  }
  if (costs.empty()) {
    for (PassRunner& runner : runners_) runner.run(images_);
  } else {
    run_timed(costs);
  }
  for (size_t i = 0; i < images_.size(); ++i) {
    if (is_next(i)) variables_[i]->advance();
  }
  poisoned_ = false;
  glFlush();
}

void ShaderProgram::release_working_memory() {
  for (PassRunner& runner : runners_) runner.forget_targets();
  working_.clear();
  poisoned_ = false;
}

Image ShaderProgram::Port::image() const {
  const Image& stored = program_.images_[tensor_.storage];
  expect(!program_.working_.empty() && stored.texture != nullptr, "outputs are read straight after a run");
  return {stored.texture, stored.layout, tensor_.matrix};
}

void ShaderProgram::Port::write(Bytes values) {
  program_.prepare_memory();
  upload(image(), values);
}

void ShaderProgram::Port::read(Readback& into) {
  static_cast<TextureReadback&>(into).start(image(), tensor_.is_read_as_bytes);
}

}  // namespace convlet::webgl
