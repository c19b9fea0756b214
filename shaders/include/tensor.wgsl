// Reads or writes one tensor, by the index of an element. It is repeated for each tensor of a dispatch.
//
//   NAME(index)                      four elements from `index` on
//   NAME_apart(index, gap)           four elements that are `gap` apart
//   NAME_one(index)                  one element, in all lanes
//   store_NAME(index, count, quad)   the first `count` lanes
//
// An ALIGNED tensor is only ever reached at multiples of four, so it moves whole vectors, and its stores may run into
// the padding at its end. Kernels read outside a tensor at its edges, and do not use those values. That relies on
// the bounds checks of WebGPU's implementations, which clamp the index or give zero.

#if INTEGERS
fn $NAME_word(index: i32) -> u32 {
    let byte = u32(index) * $SIZE;
    return $BUFFER[byte / 4] >> (8 * (byte % 4));
}

fn $NAME_at(at: vec4i) -> Longs {
    let low = vec4u($NAME_word(at.x), $NAME_word(at.y), $NAME_word(at.z), $NAME_word(at.w));
#if LONG
    let high = 2 * at + 1;
    return Longs(low, vec4u($BUFFER[high.x], $BUFFER[high.y], $BUFFER[high.z], $BUFFER[high.w]));
#else
    return wrapped(Longs(low, vec4u()), 8 * $SIZE, bool($SIGNED));
#end
}

fn $NAME(index: i32) -> Longs { return $NAME_at(index + LANES); }
fn $NAME_apart(index: i32, gap: i32) -> Longs { return $NAME_at(index + gap * LANES); }
fn $NAME_one(index: i32) -> Longs { return $NAME_at(vec4i(index)); }

#if WRITTEN
fn store_$NAME(index: i32, count: i32, quad: Longs) {
    for (var i = 0; i < min(count, 4); i++) {
#if LONG
        $BUFFER[2 * (index + i)] = quad.low[i];
        $BUFFER[2 * (index + i) + 1] = quad.high[i];
#else
        $BUFFER[index + i] = quad.low[i];
#end
    }
}
#end

#elif ALIGNED
fn $NAME(index: i32) -> vec4f {
    let stored = $BUFFER[u32(index) / 4];
#if BYTES
    return vec4f((vec4u(stored) >> vec4u(0, 8, 16, 24)) & vec4u(255));
#elif PACKED_HALVES
    return vec4f(unpack2x16float(stored.x), unpack2x16float(stored.y));
#else
    return vec4f(stored);
#end
}

#if WRITTEN
fn store_$NAME(index: i32, count: i32, quad: vec4f) {
#if PACKED_HALVES
    let pairs = vec2u(pack2x16float(quad.xy), pack2x16float(quad.zw));
    let rounded = (pairs.xxyy >> vec4u(0, 16, 0, 16)) & vec4u(0xffff);
    let halves = select(rounded, (sign_bits(quad) >> vec4u(16)) | vec4u(0x7c00), overflows_a_half(quad));
    $BUFFER[u32(index) / 4] = halves.xz | (halves.yw << vec2u(16));
#elif HALVES
    let infinite = bitcast<vec4f>(bits_of(infinity()) | sign_bits(quad));
    $BUFFER[u32(index) / 4] = vec4h(select(quad, infinite, overflows_a_half(quad)));
#else
    $BUFFER[u32(index) / 4] = quad;
#end
}
#end

#else
fn $NAME_at(index: i32) -> f32 {
    let at = u32(index);
#if BYTES
    return f32(($BUFFER[at / 4] >> (8 * (at % 4))) & 255);
#elif PACKED_HALVES
    return unpack2x16float($BUFFER[at / 2] >> (16 * (at % 2))).x;
#else
    return f32($BUFFER[at]);
#end
}

fn $NAME_apart(index: i32, gap: i32) -> vec4f {
    return vec4f($NAME_at(index), $NAME_at(index + gap), $NAME_at(index + 2 * gap), $NAME_at(index + 3 * gap));
}
fn $NAME(index: i32) -> vec4f { return $NAME_apart(index, 1); }
fn $NAME_one(index: i32) -> vec4f { return vec4f($NAME_at(index)); }

#if WRITTEN
fn store_$NAME(index: i32, count: i32, quad: vec4f) {
    $BUFFER[index] = quad.x;
    if (count > 1) { $BUFFER[index + 1] = quad.y; }
    if (count > 2) { $BUFFER[index + 2] = quad.z; }
    if (count > 3) { $BUFFER[index + 3] = quad.w; }
}
#end
#end
