// An image as the left operand of product.wgsl. It has `p.channels`, of which a group has `p.group_channels`.

#include window

// Four elements of a line of the image, from its element `x` on. Those in the padding are zero.
fn image_quad(line_start: i32, line_length: i32, is_line_inside: bool, x: i32) -> vec4f {
#if LEFT_ALIGNED
    let is_inside = vec4(is_line_inside & is_within(x, line_length));
#else
    let is_inside = vec4(is_line_inside) & (vec4u(x + LANES) < vec4u(u32(line_length)));
#end
    return select(ZERO, left(line_start + x), is_inside);
}
