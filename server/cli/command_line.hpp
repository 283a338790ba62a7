#pragma once

#include <string>
#include <vector>

namespace reeve::cli {

/// Runs the verb that `words` name, prints its result, and returns the exit code.
int run(std::vector<std::string> words);

}  // namespace reeve::cli
