// The two ways to reduce. Needs scalars.glsl.
//
// MAXIMUM  take the largest value, or else the sum

#if MAXIMUM
#define NEUTRAL (-INFINITY)
vec4 combine(vec4 total, vec4 term) { return largest(total, term); }
#else
#define NEUTRAL ZERO
vec4 combine(vec4 total, vec4 term) { return total + term; }
#endif
