// The back end that the fast ones are tested against. It rounds to float32 only what it reads back.
#pragma once

#include "backend/backend.h"

namespace convlet::reference {

// Plain loops need no limits. These are like the other back ends', so that a graph fused for this one resembles theirs.
inline constexpr FusionLimits kFusionLimits{.inputs = 8, .results = 4, .instructions = 64};

std::unique_ptr<Backend> make_backend();

}  // namespace convlet::reference
