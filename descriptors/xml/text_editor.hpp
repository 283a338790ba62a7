// Changes a file's elements and nothing else of its text. Not thread-safe.
#pragma once

#include <string>
#include <string_view>

#include "descriptors/xml/document.hpp"
#include "descriptors/xml/encoding.hpp"

namespace reeve::descriptors::xml {

// Each change parses the text again, which ends the life of every Node. Failures throw EditError.
class TextEditor {
 public:
  TextEditor(std::string_view bytes, std::string name);

  const Node& root() const { return root_; }

  // Adds a last child, laid out as its neighbours are. With no text it is empty.
  void append(const Node& parent, std::string_view name, std::string_view text = {});
  void set_text(const Node& element, std::string_view text);
  // With its line, if it has that to itself.
  void remove(const Node& element);

  std::string bytes() const;

 private:
  void replace(std::size_t begin, std::size_t end, const std::string& text);
  void parse();
  // What stands before `offset` on its line, if that is all blank.
  std::optional<std::string> indentation_at(std::size_t offset) const;
  std::string indentation_step() const;

  std::string name_;
  Decoded file_;
  std::string line_end_ = "\n";
  Node root_;
};

}  // namespace reeve::descriptors::xml
