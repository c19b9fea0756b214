// Reads and writes tensors; every fragment shader starts with this. src/backend/webgl/layout.h defines the layout.
//
// SOURCES  textures read
// TARGETS  textures or layers written
// PAGED    whether any source needs more than one layer for a plane

precision highp float;
precision highp int;
precision highp sampler2DArray;  // iOS otherwise returns half floats

const ivec4 LANE = ivec4(0, 1, 2, 3);

// Element k of a list that is packed four to a vector.
#define ITEM(list, k) list[(k) / 4][(k) % 4]

// Returns index % size, and sets index to index / size.
int split_index(inout int index, int size) {
    int quotient = int(uint(index) / uint(size));
    int remainder = index - quotient * size;
    index = quotient;
    return remainder;
}

// Selects lane by lane. Never use mix() with a bvec for this: until January 2026 ANGLE on Metal, and so every browser on
// Apple's GPUs, compiled it as arithmetic, which lets an infinity or a NaN through from the side that is not selected.
vec4 choose(bvec4 which, vec4 yes, vec4 no) {
    return vec4(which.x ? yes.x : no.x, which.y ? yes.y : no.y, which.z ? yes.z : no.z, which.w ? yes.w : no.w);
}

// A select, because a product with zero would let NaN through.
vec4 only_if(bool keep, vec4 value) { return keep ? value : vec4(0.0); }

float lane_of(vec4 texel, int channel) {
    vec2 pair = (channel & 2) != 0 ? texel.zw : texel.xy;
    return (channel & 1) != 0 ? pair.y : pair.x;
}

#if SOURCES > 0
uniform sampler2DArray sources[SOURCES];
uniform ivec4 masks[SOURCES];  // one less than: texels in a line, planes, texels in a page; then the slices in a row
uniform vec4 scales[SOURCES];  // 1 / texels in a line, log2(planes), planes / texels in a page

// (position of the row's first slice, plane)
ivec2 row_start(ivec4 mask, vec4 scale, int row) { return ivec2((row >> int(scale.y)) * mask.w, row & mask.y); }

// The start of a later row. `step` is the row_start() of the distance.
ivec2 advance(ivec4 mask, ivec2 start, ivec2 step) {
    start += step;
    return ivec2(start.x + int(start.y > mask.y) * mask.w, start.y & mask.y);
}

// Finds a position's column, line and layer. Float products replace integer shifts, which SwiftShader does lane by lane
// at half the cost of the fetch itself. The products are exact: once a position's low bits are cleared, at most 16
// significant bits are left.
ivec3 locate(ivec4 mask, vec4 scale, int position, int plane) {
#if PAGED
    plane += int(float(position & ~mask.z) * scale.z);
    position &= mask.z;
#endif
    int x = position & mask.x;
    return ivec3(x, int(float(position - x) * scale.x), plane);
}

ivec3 locate(ivec4 mask, vec4 scale, ivec2 start, int slice) { return locate(mask, scale, start.x + slice, start.y); }

// Macros, because a sampler's index must be a constant.
#define SLICES(i) masks[i].w
#define ROW_START(i, row) row_start(masks[i], scales[i], row)
#define ADVANCE(i, start, step) advance(masks[i], start, step)
#define FETCH_FROM(i, start, slice) texelFetch(sources[i], locate(masks[i], scales[i], start, slice), 0)
#define FETCH(i, row, slice) FETCH_FROM(i, ROW_START(i, row), slice)
#define FETCH_ELEMENT(i, row, channel) lane_of(FETCH(i, row, (channel) >> 2), channel)
// For a tensor of one plane, where the position is row * slices + slice.
#define FETCH_FLAT(i, position) texelFetch(sources[i], locate(masks[i], scales[i], position, 0), 0)
#endif

uniform ivec4 target;  // texels in a line, planes, slices in a row, channels
uniform ivec4 layer;   // the position at which this layer starts, its plane
layout(location = 0) out vec4 targets[TARGETS];

// The texel that this fragment computes. A tiled shader also computes the same slice of the next TARGETS - 1 rows.
// Fragments past the end of the tensor compute something too, which nothing reads.
void find_target(out int row, out int slice) {
    ivec2 fragment = ivec2(gl_FragCoord.xy);
    row = layer.x + fragment.y * target.x + fragment.x;
    slice = split_index(row, target.z);
    row = row * target.y + layer.y;
}

// Lanes past the last channel are stored as zero, so that products may run over whole texels.
vec4 trimmed(vec4 value, int slice) { return choose(lessThan(4 * slice + LANE, ivec4(target.w)), value, vec4(0.0)); }
