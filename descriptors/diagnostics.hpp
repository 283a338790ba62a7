// The problems found in descriptors. Readers report here and carry on, so one pass finds them all. Not thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/location.hpp"

namespace reeve::descriptors {

enum class Severity : std::uint8_t { note, warning, error };

std::string_view to_string(Severity severity);

struct Diagnostic {
  Severity severity = Severity::error;
  Location location;
  std::string message;
  std::string suggestion;  // may be empty

  // "file:line:column: error: message (suggestion)", on one line.
  std::string summary() const;
  // The same as a compiler prints it: with the offending line, a caret and the suggestion. Ends with a newline.
  std::string to_string() const;
};

class Diagnostics {
 public:
  // The most diagnostics of one severity that are kept. A last one then says that there were more.
  static constexpr std::size_t limit = 200;

  void error(Location location, std::string message, std::string suggestion = {});
  void warning(Location location, std::string message, std::string suggestion = {});
  void note(Location location, std::string message, std::string suggestion = {});
  void add(Diagnostic diagnostic);
  void append(const Diagnostics& other);

  // Turns every warning into an error, for --strict.
  void promote_warnings();

  bool has_errors() const { return count(Severity::error) > 0; }
  std::size_t count(Severity severity) const;
  // True if further diagnostics of this severity would be dropped. Callers then skip working out a suggestion.
  bool full(Severity severity) const { return count(severity) > limit; }

  // By file, in the order in which files were first met, then by line.
  std::vector<Diagnostic> sorted() const;
  // Everything at least as severe as `least`, sorted.
  std::string to_string(Severity least = Severity::note) const;

 private:
  std::vector<Diagnostic> items_;
};

}  // namespace reeve::descriptors
