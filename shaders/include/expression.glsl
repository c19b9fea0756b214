// Evaluates an element-wise expression at one texel of its domain: a Map, an epilogue or the term of a reduction.
// Which operands broadcast, and along what, is all in uniforms, so that one shader serves every shape.
//
// OPERANDS  tensors that the expression reads; they are the last of the sources
// VECTORS   bit i is set if operand i is a single row, such as a bias
// AXES      axes that the domain's rows split into, after merging those that all operands treat alike
// LITERALS, RESULTS

#include "include/scalars.glsl"

#if OPERANDS > 0
uniform ivec4 axis_sizes[(AXES + 3) / 4];  // innermost first
// For each operand: its step in rows along each axis, then 1, or 0 if it has a single channel.
uniform ivec4 operand_steps[(OPERANDS * (AXES + 1) + 3) / 4];
vec4 operands[OPERANDS];
#endif
#if LITERALS > 0
uniform vec4 literals[(LITERALS + 3) / 4];
#endif

vec4 results[RESULTS];

// `product` is what the shader itself has computed for this texel. `same_slice` says that the previous call had the
// same slice, so the operands in VECTORS need not be fetched again.
void evaluate(int row, int slice, vec4 product, bool same_slice) {
#if OPERANDS > 0
    int index[AXES];
#pragma unroll
    for (int axis = 0; axis < AXES; ++axis) {
        index[axis] = axis == AXES - 1 ? row : split_index(row, ITEM(axis_sizes, axis));
    }
#pragma unroll
    for (int i = 0; i < OPERANDS; ++i) {
        const bool is_vector = (VECTORS >> i & 1) == 1;
        int operand_row = 0;
#pragma unroll
        for (int axis = 0; axis < AXES; ++axis) {
            if (!is_vector) operand_row += index[axis] * ITEM(operand_steps, i * (AXES + 1) + axis);
        }
        if (!is_vector || !same_slice) {
            int slice_step = ITEM(operand_steps, i * (AXES + 1) + AXES);
            vec4 texel = FETCH(SOURCES - OPERANDS + i, operand_row, slice * slice_step);
            operands[i] = slice_step == 0 ? texel.xxxx : texel;
        }
    }
#endif
    // One statement for each instruction, from expression_code.cpp.
#pragma statements
}

void evaluate(int row, int slice, vec4 product) { evaluate(row, slice, product, false); }
