#pragma once

namespace eigenbayes::detail {

const char* version();

}  // namespace eigenbayes::detail
