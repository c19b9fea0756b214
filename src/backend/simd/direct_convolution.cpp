// A correlation as a matrix product whose rows are windows, read straight from a patch. It serves every shape. Without
// groups or dilation, a row of taps is one run of floats, which keeps the loops long with 1 or 3 input channels.
// Filters with up to three outputs have a micro-kernel of their own.
#include "backend/simd/correlation.h"
#include "backend/simd/sparse_product.h"

namespace convlet::simd {
namespace {

class DirectMethod final : public CorrelationMethod {
 public:
  [[clang::minsize]] explicit DirectMethod(const Correlation& problem)
      : problem_(problem),
        taps_(problem.window.y.size * problem.window.x.size),
        depth_(taps_ * problem.inputs),
        patches_(problem.window, problem.batch, problem.groups * problem.inputs,
                 block_pixels(pixels(), problem.groups * problem.inputs, channels(), int64_t{depth_} * channels()),
                 false),
        runs_(patches_.runs(problem.groups == 1)),
        run_length_(runs_.empty() ? 0 : depth_ / static_cast<int>(runs_.size())),
        narrow_(problem.outputs <= 3 && run_length_ >= 8),
        panel_width_(narrow_ ? 1 : kPanel) {
    probe::note(narrow_ ? Choice::Narrow : Choice::Direct);
    if (patches_.size() == 0) probe::note(Choice::InPlace);
    skips_zeros_ =
        problem.has_finite_weights && taps_ == 1 && patches_.size() == 0 && may_be_sparse(depth_, problem.outputs);
    if (skips_zeros_) probe::note(Choice::Sparse);
    group_panels_ = divide_up(problem_.outputs, panel_width_);
    const int64_t work = int64_t{patches_.max_pixels()} * depth_ * channels();
    // Each part of a sparse product lists the inputs anew.
    const int most_parts = skips_zeros_                      ? divide_up(kEnoughTasks, patches_.count())
                           : patches_.count() < kEnoughTasks ? kEnoughTasks
                                                             : 1;
    const int parts = static_cast<int>(std::min<int64_t>(most_parts, work / (32 * kTaskFloats) + 1));
    task_panels_ = round_up(divide_up(panels(), parts), 2);  // two panels fill a cache line of the output
    whole_pixels = task_panels_ >= panels();
    tasks = patches_.count() * divide_up(panels(), task_panels_);
    packed_size = int64_t{panels()} * panel_step();
    local_size =
        2 * patches_.table_size() + (skips_zeros_ ? sparse_scratch_size(patches_.max_pixels()) : patches_.size());
  }

  void pack(const float* filter, float* packed, const Executor& executor) const override {
    const FilterView& view = problem_.filter;
    const int across = problem_.window.x.size;
    executor.ranges(
        panels(), round_up(kTaskFloats / std::max(panel_step(), 1) + 1, 2), [&](int begin, int end, float*) {
          for_each_group(begin, end, [&](int panel, int group, int column, int columns) {
            for (int tap = 0; tap < taps_; ++tap) {
              const float* from = filter + (view.origin + tap / across * view.y_step + tap % across * view.x_step +
                                            group * view.group_step + column * view.output_step);
              float* to = packed + panel * panel_step() + tap * problem_.inputs * panel_width_;
              if (!narrow_) {
                pack_panels(to, panel_step(), from, view.input_step, view.output_step, problem_.inputs, columns);
                continue;
              }
              for (int j = 0; j < columns; ++j) {
                for (int k = 0; k < problem_.inputs; ++k) {
                  to[j * depth_ + k] = from[j * view.output_step + k * view.input_step];
                }
              }
            }
          });
        });
  }

  void run(const float* input, const float* packed, float* output, const Epilogue& epilogue, bool with_rest,
           const Executor& executor) const override {
    const int parts = divide_up(panels(), task_panels_);
    executor.each(tasks, [&](int task, float* local) {
      const PixelBlock block = patches_.block(task / parts);
      int* a_rows = reinterpret_cast<int*>(local);
      int* c_rows = a_rows + patches_.table_size();
      float* scratch = local + 2 * patches_.table_size();
      const float* patch = patches_.stage(input, block, scratch, a_rows);
      const PixelGrid& grid = problem_.output;
      grid.list(block, c_rows);
      const int begin = task % parts * task_panels_;
      const int end = std::min(panels(), begin + task_panels_);
      for_each_group(begin, end, [&](int panel, int group, int column, int columns) {
        const int channel = group * problem_.outputs + column;
        const Product product{.rows = block.pixels(),
                              .columns = columns,
                              .a = patch + group * problem_.inputs,
                              .a_rows = a_rows,
                              .runs = runs_.data(),
                              .run_count = static_cast<int>(runs_.size()),
                              .run_length = run_length_,
                              .b = packed + panel * panel_step(),
                              .panel_step = panel_step(),
                              .c = output + channel,
                              .c_rows = c_rows,
                              .bias_and_clamp = epilogue.bias_and_clamp().from_column(channel)};
        if (skips_zeros_) return multiply_skipping_zeros(product, scratch);
        (narrow_ ? multiply_narrow : multiply)(product);
      });
      if (with_rest) {
        // A block of several images holds each of them whole, so its rows are evenly spaced.
        epilogue.rest.start_task(task);
        epilogue.rest.run(task, grid.at(block.image, block.y, block.x), block.columns * channels(),
                          block.images * block.rows, problem_.window.x.output * channels());
      }
    });
  }

 private:
  int pixels() const { return problem_.batch * problem_.window.y.output * problem_.window.x.output; }
  int channels() const { return problem_.groups * problem_.outputs; }
  int panels() const { return problem_.groups * group_panels_; }
  int panel_step() const { return depth_ * panel_width_; }

  // Calls visit(first panel, group, first column in the group, columns) for each group's part of some panels.
  template <class Visit>
  void for_each_group(int begin, int end, const Visit& visit) const {
    while (begin < end) {
      const int group = begin / group_panels_;
      const int stop = std::min(end, (group + 1) * group_panels_);
      const int column = begin % group_panels_ * panel_width_;
      visit(begin, group, column, std::min((stop - begin) * panel_width_, problem_.outputs - column));
      begin = stop;
    }
  }

  Correlation problem_;
  int taps_;
  int depth_;
  Patches patches_;
  std::vector<int> runs_;
  int run_length_;
  bool narrow_;
  int panel_width_;
  bool skips_zeros_ = false;
  int group_panels_ = 0;
  int task_panels_ = 0;
};

}  // namespace

[[clang::minsize]] std::unique_ptr<CorrelationMethod> make_direct_method(const Correlation& correlation) {
  return std::make_unique<DirectMethod>(correlation);
}

}  // namespace convlet::simd
