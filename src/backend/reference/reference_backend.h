// The back end that the fast ones are tested against. It rounds to float32 only what it reads back.
#pragma once

#include "backend/backend.h"

namespace convlet::reference {

std::unique_ptr<Backend> make_backend();

}  // namespace convlet::reference
