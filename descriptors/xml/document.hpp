// A descriptor as a tree that knows where each part was written. Plans change the tree, the editor uses its offsets,
// and Element reads it. A DOCTYPE is never fetched.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/diagnostics.hpp"
#include "descriptors/source_text.hpp"

namespace reeve::descriptors::xml {

inline constexpr std::size_t max_file_size = std::size_t{8} << 20U;
inline constexpr std::size_t max_nodes = 200'000;
inline constexpr int max_depth = 64;

// Offsets in the text. For <a/>, `content` and `closing` equal `end`.
struct Extent {
  std::size_t begin = 0;
  std::size_t content = 0;
  std::size_t closing = 0;
  std::size_t end = 0;
};

// Records which parts of a node the readers used, so that the other parts can be reported.
struct ReadMarks {
  bool read = false;
  bool text_read = false;
  bool no_effect = false;               // a reader knows it, and it changes nothing
  std::optional<Severity> unknown;      // how an unknown node below it is reported; none: as for its parent
  std::vector<std::string_view> asked;  // the children and attributes looked for; literals
};

// An element or an attribute.
struct Node {
  std::string name;  // the local name
  std::string prefix;
  std::string namespace_uri;
  std::string text;  // trimmed
  bool attribute = false;
  bool nil = false;
  Location location;
  Location text_location;
  Extent extent;
  std::vector<Node> children;  // attributes, then elements
  ReadMarks marks;

  // The first child element of this name, or null.
  const Node* find(std::string_view child) const;
  // That child's text, or nothing.
  std::string_view text_of(std::string_view child) const;
};

// On failure, each of these reports the cause and returns nothing.
std::optional<std::string> read_file(const std::filesystem::path& path, const std::string& name,
                                     Diagnostics& diagnostics);
std::optional<Node> parse_bytes(std::string_view bytes, const std::string& name, SourceRole role,
                                Diagnostics& diagnostics);
std::optional<Node> parse_text(std::string text, const std::string& name, SourceRole role, Diagnostics& diagnostics);

}  // namespace reeve::descriptors::xml
