// A window that slides over images [n, h, w, c], whose rows are pixels. All pairs are (x, y).

uniform ivec4 images;   // the size of the image that is iterated over, then of the one that is looked up
uniform ivec4 window;   // size, stride
uniform ivec4 spacing;  // dilation, padding

// Returns the (x, y) of the pixel in this row of the tensor, and sets `row` to the index of its image.
ivec2 split_pixel(inout int row) {
    int x = split_index(row, images.x);
    return ivec2(x, split_index(row, images.y));
}

bool is_inside(ivec2 at) { return all(lessThan(uvec2(at), uvec2(images.zw))); }

int pixel_row(int image, ivec2 at) { return (image * images.w + at.y) * images.z + at.x; }

// The first and last of the windows that reach over an input pixel, as (first, last). Gradients gather from these.
ivec4 windows_over(ivec2 pixel) {
    ivec2 padded = pixel + spacing.zw;
    ivec2 lowest = max(padded - (window.xy - 1) * spacing.xy, 0);
    ivec2 first = ivec2(uvec2(lowest + window.zw - 1) / uvec2(window.zw));
    return ivec4(first, min(ivec2(uvec2(padded) / uvec2(window.zw)), images.zw - 1));
}

// The tap with which the window at `at`, one of those above, reads the pixel; -1 if dilation steps over it.
int tap_between(ivec2 pixel, ivec2 at) {
    ivec2 offset = pixel + spacing.zw - at * window.zw;
#if DILATED
    ivec2 tap = offset / spacing.xy;
    return tap * spacing.xy == offset ? tap.y * window.x + tap.x : -1;
#else
    return offset.y * window.x + offset.x;
#endif
}
