#include "descriptors/xml/text_editor.hpp"

#include <fmt/format.h>

#include "descriptors/config_editor.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors::xml {
namespace {

std::string escape_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < 0x20) throw EditError{quote(text) + " holds a control character"};
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string qualified_name(const std::string& prefix, std::string_view name) {
  return prefix.empty() ? std::string{name} : fmt::format("{}:{}", prefix, name);
}

const Node* last_element_of(const Node& parent) {
  return parent.children.empty() || parent.children.back().attribute ? nullptr : &parent.children.back();
}

// Finds the next comment in `content`, which has no elements. Skips CDATA and processing instructions, in which "<!--"
// is plain text.
std::size_t next_comment(std::string_view content, std::size_t from) {
  std::size_t at = content.find('<', from);
  while (at != std::string_view::npos && !content.substr(at).starts_with("<!--")) {
    at = content.find('<', content.find(content[at + 1] == '?' ? "?>" : "]]>", at + 2));
  }
  return std::min(at, content.size());
}

}  // namespace

TextEditor::TextEditor(std::string_view bytes, std::string name) : name_(std::move(name)), file_(decode(bytes)) {
  if (!file_.problem.empty()) throw EditError{name_ + ": " + file_.problem};
  const std::size_t first = file_.text.find_first_of("\r\n");
  if (first != std::string::npos && file_.text[first] == '\r')
    line_end_ = file_.text[first + 1] == '\n' ? "\r\n" : "\r";
  parse();
}

void TextEditor::parse() {
  Diagnostics diagnostics;
  auto tree = parse_text(file_.text, name_, SourceRole::descriptor, diagnostics);
  if (!tree) throw EditError{diagnostics.sorted().front().summary()};
  root_ = std::move(*tree);
}

void TextEditor::replace(std::size_t begin, std::size_t end, const std::string& text) {
  file_.text.replace(begin, end - begin, text);
  parse();
}

std::optional<std::string> TextEditor::indentation_at(std::size_t offset) const {
  const std::string_view before = std::string_view{file_.text}.substr(0, offset);
  const std::size_t start = before.find_last_not_of(" \t") + 1;
  if (start > 0 && before[start - 1] != '\n' && before[start - 1] != '\r') return std::nullopt;
  return std::string{before.substr(start)};
}

std::string TextEditor::indentation_step() const {
  const Node* child = last_element_of(root_);
  return (child != nullptr ? indentation_at(child->extent.begin) : std::nullopt).value_or("  ");
}

void TextEditor::append(const Node& parent, std::string_view name, std::string_view text) {
  const std::string tag = qualified_name(parent.prefix, name);
  const std::string element =
      text.empty() ? fmt::format("<{}/>", tag) : fmt::format("<{0}>{1}</{0}>", tag, escape_text(text));
  const Extent& extent = parent.extent;
  const Node* last = last_element_of(parent);
  const auto outer = indentation_at(extent.begin);
  std::optional<std::string> inner;
  if (last != nullptr) {
    inner = indentation_at(last->extent.begin);
  } else if (outer) {
    inner = *outer + indentation_step();
  }
  const std::string before = inner ? line_end_ + *inner : "";
  const std::string after = inner && outer ? line_end_ + *outer : "";

  if (extent.closing == extent.end) {
    const std::size_t slash = file_.text.find_last_not_of(' ', extent.end - 3) + 1;
    replace(slash, extent.end,
            fmt::format(">{}{}{}</{}>", before, element, after, qualified_name(parent.prefix, parent.name)));
  } else {
    const std::size_t at = file_.text.find_last_not_of(" \t\r\n", extent.closing - 1) + 1;
    replace(at, at, before + element + (at == extent.closing && last == nullptr ? after : ""));
  }
}

void TextEditor::set_text(const Node& element, std::string_view text) {
  const Extent& extent = element.extent;
  if (element.nil || extent.closing == extent.end || last_element_of(element) != nullptr) {
    replace(extent.begin, extent.end,
            fmt::format("<{0}>{1}</{0}>", qualified_name(element.prefix, element.name), escape_text(text)));
    return;
  }
  // Comments beside the old value stay, and so does its padding.
  const std::string_view content = std::string_view{file_.text}.substr(extent.content, extent.closing - extent.content);
  std::string kept;
  bool placed = false;
  for (std::size_t at = 0; at < content.size();) {
    const std::size_t comment = next_comment(content, at);
    const std::size_t close = content.find("-->", comment + 4);
    const std::size_t next = close == std::string_view::npos ? content.size() : close + 3;
    std::string piece{content.substr(at, comment - at)};
    if (const std::string old{trim(piece)}; !old.empty()) {
      piece.replace(piece.find(old), old.size(), placed ? "" : escape_text(text));
      placed = true;
    }
    kept += piece;
    kept += content.substr(comment, next - comment);
    at = next;
  }
  replace(extent.content, extent.closing, placed ? kept : escape_text(text) + kept);
}

void TextEditor::remove(const Node& element) {
  std::size_t begin = element.extent.begin;
  std::size_t end = element.extent.end;
  const auto indentation = indentation_at(begin);
  const std::size_t rest = file_.text.find_first_not_of(" \t", end);
  if (indentation && rest != std::string::npos && std::string_view{file_.text}.substr(rest).starts_with(line_end_)) {
    begin -= indentation->size();
    end = rest + line_end_.size();
  }
  replace(begin, end, "");
}

void TextEditor::move_before(const Node& element, const Node& sibling) {
  const std::size_t place = sibling.extent.begin;
  const auto indentation = indentation_at(place);
  const std::string moved = file_.text.substr(element.extent.begin, element.extent.end - element.extent.begin);
  remove(element);
  replace(place, place, indentation ? moved + line_end_ + *indentation : moved);
}

std::string TextEditor::bytes() const {
  auto encoded = encode(file_.text, file_.encoding);
  if (!encoded) throw EditError{fmt::format("{} is in {}, which cannot hold that text", name_, file_.encoding.name)};
  return std::move(*encoded);
}

}  // namespace reeve::descriptors::xml
