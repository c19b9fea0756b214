// The two readings of an image that has a colour profile.

/**
 * Models learn from a file's `stored` values, as Pillow gives them. A picture that goes back to people needs the colours
 * as `shown`: converted to sRGB by the file's profile.
 */
export type Colours = 'stored' | 'shown';

export const bitmapOptions = (colours: Colours): ImageBitmapOptions => ({
  premultiplyAlpha: 'none',
  colorSpaceConversion: colours === 'shown' ? 'default' : 'none',
});
