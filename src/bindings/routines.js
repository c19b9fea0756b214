// Compiles and calls the routines of backend/simd/routines. Each thread has its own copy of this script, and its own list.
/* global addToLibrary, compiledRoutines, HEAPU8, wasmMemory, wasmTable */
addToLibrary({
  $compiledRoutines: [],
  convlet_run_routine__deps: ['$compiledRoutines', '$wasmTable'],
  convlet_run_routine__sig: 'viipiiiiii',
  convlet_run_routine: (slot, serial, start, size, a, b, c, d, e) => {
    let routine = compiledRoutines[slot];
    if (routine?.serial !== serial) {
      const module = new WebAssembly.Module(HEAPU8.slice(start, start + size));
      const { exports } = new WebAssembly.Instance(module, { x: { t: wasmTable, m: wasmMemory } });
      routine = compiledRoutines[slot] = { serial, run: exports.r };
    }
    routine.run(a, b, c, d, e);
  },
});
