// The definitions of the engine that ships. They are weak, so those in src/probe replace them.
#include "backend/probe.h"

namespace convlet::probe {

[[gnu::weak]] bool is_linked() { return false; }
[[gnu::weak]] void note(Choice /*choice*/) {}
[[gnu::weak]] void note(Choice /*choice*/, int /*count*/) {}
[[gnu::weak]] void note_planned(std::string_view /*backend*/, const Op& /*op*/, std::string_view /*shader_key*/) {}

}  // namespace convlet::probe
