// A change to try, as it is written after --set or --vary: KIND NAME KEY=VALUE...
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "server/rehearsal/recording.hpp"

namespace reeve::rehearsal {

struct Edit {
  std::string kind;  ///< one of `reeve config`, or "data-source" or "server"
  std::string name;  ///< APP/NAME or APP/MODULE/NAME for an application's own; empty for the server
  std::vector<std::string> settings;
};

class UnusedDefinition : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// All of these throw std::runtime_error, in words for the operator.

/// A word with spaces in it is quoted as in a shell.
Edit parse_edit(const std::string& text);

/// One edit for each of up to 20 values from A to B, for an edit whose one setting is KEY=A..B.
std::vector<Edit> values_in_range(const Edit& edit);

/// An edit of something that is not defined creates it in the domain. But it must then be used, by another definition
/// or by one of `origins`, or UnusedDefinition is thrown. That catches a misspelt name.
void apply_edits(Setup& setup, const std::vector<Edit>& edits, const std::vector<Origin>& origins);

}  // namespace reeve::rehearsal
