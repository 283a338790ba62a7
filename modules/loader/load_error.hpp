#pragma once

#include <stdexcept>

namespace reeve::loader {

/// Why a library cannot be used. The text is fit for the operator and starts with the name of the user's file.
class LoadError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace reeve::loader
