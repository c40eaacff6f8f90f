#include "core/version.hpp"

namespace eigenbayes::detail {

const char* version() { return EIGENBAYES_VERSION; }

}  // namespace eigenbayes::detail
