// Owns the trees of the files that are read together, and reports the elements that no reader used. Not thread-safe.
#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::xml {

class Reader {
 public:
  Reader(Environment environment, Diagnostics& diagnostics) : context_{std::move(environment), diagnostics} {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  Diagnostics& diagnostics() const { return context_.diagnostics; }

  // `name` is the file's name in messages.
  std::optional<Node> load(const std::filesystem::path& path, const std::string& name,
                           SourceRole role = SourceRole::descriptor) const;

  // Takes ownership of the tree and returns its root. Returns an absent element if there is no tree, or if `root` is
  // not empty and the root element has another name.
  Element adopt(std::optional<Node> tree, std::string_view root = {});
  Element absent() { return {nullptr, context_}; }

  // Reports each element that no reader mentioned: as an error inside a strict element, and otherwise as a warning.
  // What is harmless to ignore is summed up in one note for each file.
  void report_unused() const;

 private:
  ReadContext context_;
  std::deque<Node> trees_;
};

}  // namespace reeve::descriptors::xml
