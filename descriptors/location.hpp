// Where a value was written. Locations are cheap to copy, own what they refer to and may be read from any thread.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

namespace reeve::descriptors {

class SourceText;

class Location {
 public:
  // No location: the value is a default.
  Location() = default;
  // A whole file or folder.
  explicit Location(std::string file);
  Location(std::shared_ptr<const SourceText> source, std::size_t offset)
      : source_(std::move(source)), offset_(offset) {}

  bool known() const { return source_ != nullptr; }
  std::string file() const;
  int line() const;    // from 1; 0 for a whole file or no location
  int column() const;  // from 1, in characters
  bool from_plan() const;

  // "file:line", or as much of it as there is.
  std::string to_string() const;
  // The line, and under it a caret. Empty when the line could hold a secret, or is very long.
  std::string excerpt() const;

  // All locations compare equal, so that moving a setting within its file does not count as changing it.
  friend bool operator==(const Location& /*left*/, const Location& /*right*/) { return true; }

 private:
  std::shared_ptr<const SourceText> source_;
  std::size_t offset_ = 0;
};

template <typename T>
struct Located {
  T value{};
  Location location;

  bool operator==(const Located&) const = default;
};

// A name that refers to something declared elsewhere.
using Name = Located<std::string>;

}  // namespace reeve::descriptors
