// The parts of src/ and web/, each with the parts that it builds on. It may also use whatever those may.
//
// A part can name only parts above it, so the table cannot hold a cycle. A name is the start of a path, and the longest
// that fits a file counts. `*` stands for the files directly in a folder.

export const PARTS = {
  'src/graph/': [],
  'src/passes/': ['src/graph/'],
  'src/formats/': ['src/graph/'],
  'src/backend/*': ['src/graph/'],
  'src/backend/reference/': ['src/backend/*'],
  'src/backend/simd/': ['src/backend/*'],
  'src/backend/webgl/': ['src/backend/*'],
  'src/backend/webgpu/': ['src/backend/*'],
  'src/runtime/': ['src/passes/', 'src/formats/', 'src/backend/reference/'],
  'src/train/': ['src/runtime/'],
  'src/bindings/': ['src/train/', 'src/backend/simd/', 'src/backend/webgl/', 'src/backend/webgpu/'],
  'src/probe/': ['src/bindings/'],

  'src/js/types': [],
  'src/js/*': ['src/js/types'],
  'src/js/engine/': ['src/js/*'],
  'src/js/operators/': ['src/js/engine/'],
  'src/js/devices/': ['src/js/engine/'],
  'src/js/images/': ['src/js/*'],
  'src/js/checks/': ['src/js/devices/'],
  'src/js/host/': ['src/js/checks/', 'src/js/images/'],
  'src/js/bridge/': ['src/js/host/'],
  'src/js/capabilities.': ['src/js/bridge/'],
  'src/js/data/': ['src/js/bridge/'],
  'src/js/sources/': ['src/js/data/'],
  'src/js/model/': ['src/js/bridge/'],
  'src/js/samples/': ['src/js/model/'],
  'src/js/calls/': ['src/js/samples/'],
  'src/js/live/': ['src/js/calls/'],
  'src/js/progressive.': ['src/js/calls/'],
  'src/js/sequential.': ['src/js/calls/'],
  'src/js/graph-writer.': ['src/js/calls/'],
  'src/js/translation/': ['src/js/graph-writer.', 'src/js/sources/'],
  'src/js/checkup/': ['src/js/sequential.', 'src/js/graph-writer.'],
  'src/js/tflite/': ['src/js/translation/'],
  'src/js/tfjs/': ['src/js/translation/'],
  'src/js/importers.': ['src/js/tfjs/', 'src/js/tflite/'],
  'src/js/load.': ['src/js/importers.'],
  'src/js/inspect.': ['src/js/importers.'],
  'src/js/tasks/': ['src/js/load.', 'src/js/data/'],
  'src/js/quantize/': ['src/js/tasks/'],
  'src/js/index.': [
    'src/js/capabilities.',
    'src/js/checkup/',
    'src/js/inspect.',
    'src/js/load.',
    'src/js/progressive.',
  ],
  'src/js/cli/': ['src/js/index.', 'src/js/data/', 'src/js/live/', 'src/js/tasks/'],

  'web/styles/': [],
  'web/state/': [],
  'web/project/': ['web/state/'],
  'web/samples/': ['web/project/'],
  'web/learning/': ['web/samples/'],
  'web/importing/': ['web/learning/'],
  'web/exporting/': ['web/learning/'],
  'web/components/': ['web/importing/', 'web/exporting/'],
  'web/annotating/': ['web/components/'],
  'web/photo/': ['web/components/'],
  'web/*': ['web/annotating/', 'web/photo/', 'web/styles/'],
};

/** Imports against that order. Each is a method of the Model that is written on the public calls, and loads lazily. */
export const UPWARD_IMPORTS = { 'src/js/calls/model.ts': 'src/js/quantize/quantize.js' };

/** The parts that may include Emscripten's, WebAssembly's and GL's headers. The rest of the engine is plain C++. */
export const PLATFORM_PARTS = [
  'src/bindings/',
  'src/probe/',
  'src/backend/simd/',
  'src/backend/webgl/',
  'src/backend/webgpu/',
];
