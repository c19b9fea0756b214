// A compiled plan: its render plan, shaders and textures.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "backend/backend.h"
#include "backend/webgl/render_pass_runner.h"
#include "backend/webgl/texture_pool.h"
#include "backend/webgl/variable.h"

namespace convlet::webgl {

class ShaderProgram;

// What the programs of one back end have in common.
struct SharedResources {
  const Context& context;
  ShaderCache& shaders;
  TexturePool pool;
  bool poison = false;
  std::set<ShaderProgram*> programs;
};

class ShaderProgram final : public Program {
 public:
  ShaderProgram(SharedResources& resources, RenderPlan render_plan, std::span<Buffer* const> variables);
  ShaderProgram(const ShaderProgram&) = delete;
  ShaderProgram& operator=(const ShaderProgram&) = delete;
  ~ShaderProgram() override;

  bool ready() override;
  Buffer& input(int index) override { return inputs_[index]; }
  Buffer& output(int index) override { return outputs_[index]; }
  void run(std::span<NodeCost> costs) override;
  int64_t working_bytes() const override { return resources_.pool.working_bytes(render_plan_.storages); }

  void release_working_memory();

 private:
  // An input or an output.
  class Port final : public Buffer {
   public:
    Port(ShaderProgram& program, StoredTensor tensor) : program_(program), tensor_(tensor) {}
    void write(Bytes values) override;
    void read(Readback& into) override;

   private:
    TextureView view() const;

    ShaderProgram& program_;
    StoredTensor tensor_;
  };

  void finish_shaders();
  void run_timed(std::span<NodeCost> costs);
  // Comes before the first write of each run, and before the run.
  void prepare_memory();

  SharedResources& resources_;
  RenderPlan render_plan_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Lease> constants_;
  std::vector<Lease> working_;  // empty while released
  // By storage. Between runs, variables keep their views from the latest run, since its outputs may refer to them.
  std::vector<TextureView> views_;
  std::vector<Variable*> variables_;
  bool poisoned_ = false;
  // By pass:
  std::vector<Shader*> shaders_;
  std::vector<RenderPassRunner> runners_;  // empty until the shaders are finished
};

}  // namespace convlet::webgl
