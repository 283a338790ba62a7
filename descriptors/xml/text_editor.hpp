// Changes a file's elements and nothing else of its text. Not thread-safe.
#pragma once

#include <string>
#include <string_view>

#include "descriptors/xml/document.hpp"
#include "descriptors/xml/encoding.hpp"

namespace reeve::descriptors::xml {

// Each change parses the text again, so it invalidates every reference to a Node. Failures throw EditError.
class TextEditor {
 public:
  TextEditor(std::string_view bytes, std::string name);

  const Node& root() const { return root_; }

  // Adds a last child, laid out as its neighbours are. With no text it is empty.
  void append(const Node& parent, std::string_view name, std::string_view text = {});
  void set_text(const Node& element, std::string_view text);
  // Also removes the element's line, if nothing else is on it.
  void remove(const Node& element);

  // Moves an element, with all that it holds, to just before `sibling`, which must come earlier in the file.
  void move_before(const Node& element, const Node& sibling);

  std::string bytes() const;

 private:
  void replace(std::size_t begin, std::size_t end, const std::string& text);
  void parse();
  // The text before `offset` on its line, or none if that text is not all blank.
  std::optional<std::string> indentation_at(std::size_t offset) const;
  std::string indentation_step() const;

  std::string name_;
  Decoded file_;
  std::string line_end_ = "\n";
  Node root_;
};

}  // namespace reeve::descriptors::xml
