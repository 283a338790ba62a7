// Owns the trees of the files that are read together, and in the end reports what nobody asked for. Not thread-safe.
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

  // Keeps the tree. Its root must be `root`, unless that is empty; otherwise, or without a tree, the result is absent.
  Element adopt(std::optional<Node> tree, std::string_view root = {});
  Element absent() { return {nullptr, context_}; }

  // Errors within strict elements, warnings for slips, and one note per file for the rest.
  void report_unused() const;

 private:
  ReadContext context_;
  std::deque<Node> trees_;
};

}  // namespace reeve::descriptors::xml
