// Typed reading of an element or attribute. A cheap handle, valid as long as its Reader.
//
// An absent element is a null handle whose children are absent too and which gives no values, so readers chain calls
// without checks. A bad value is reported and then treated as absent.
//
// The readers' code is the only statement of the grammar. For each element of a schema, a reader does one of three
// things: it reads the value, or calls leave_unused() if ignoring it is harmless, or calls warn_unsupported(). An
// element that no reader mentions gets a warning from the Reader, so forgetting one hides nothing.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "descriptors/diagnostics.hpp"
#include "descriptors/read.hpp"
#include "descriptors/xml/document.hpp"

namespace reeve::descriptors::xml {

inline constexpr std::int64_t int_max = std::numeric_limits<int>::max();

struct ReadContext {
  Environment environment;
  Diagnostics& diagnostics;
};

class Element {
 public:
  Element(Node* node, ReadContext& context);

  explicit operator bool() const { return node_ != nullptr; }
  std::string_view name() const;
  std::string_view namespace_uri() const;
  Location location() const;
  Location value_location() const;
  Diagnostics& diagnostics() const { return context_->diagnostics; }

  // These store the string_views that they are given, so pass literals. A repeated child is an error.
  Element child(std::string_view name) const;
  Element attribute(std::string_view name) const;
  Element required(std::string_view name) const;
  Element required_attribute(std::string_view name) const;
  std::vector<Element> children(std::string_view name) const { return children({name}); }
  std::vector<Element> children(std::initializer_list<std::string_view> names) const;
  // Returns whichever of these children is present. It is an error if several are.
  Element one_of(std::initializer_list<std::string_view> names) const;
  // This one if it is present, else the other.
  Element otherwise(const Element& other) const { return node_ != nullptr ? *this : other; }
  bool has_elements() const;

  // Makes anything unknown below this element an error.
  Element strict() const;
  // Lists anything unknown below this element in the note about unused settings. For another server's files, of
  // which Reeve reads only a part.
  Element partly_read() const;
  // Returns a handle that reports faults in this element, and below it, as warnings. For settings that an earlier
  // release did not read: a descriptor that it deployed must still deploy.
  Element lenient() const;

  // Marks the element and all that is in it as read, so that none of it is reported.
  void ignore() const;
  // Lists the element in the file's note about unused settings, even if it is inside a strict element. Only for what
  // is harmless to ignore.
  void leave_unused() const;
  // The same for every child that has one of these names.
  void leave_unused(std::initializer_list<std::string_view> names) const;
  // Warns once if there are children of this name, and says what will differ. A child whose text is one of
  // `harmless_values` is only listed as unused. Case is ignored, and "true" and "false" match their other spellings.
  void warn_unsupported(std::string_view name, std::string_view consequence,
                        std::initializer_list<std::string_view> harmless_values = {}) const;

  // With expressions expanded. May be empty.
  std::optional<std::string> text() const;
  std::string text_or(std::string fallback) const;  // also when it is empty
  std::optional<Name> reference() const;            // none when it is empty
  std::optional<Name> nonempty() const;             // an error when it is empty, or too long for a name
  std::vector<std::string> texts(std::string_view child_name) const;
  std::optional<bool> boolean() const;
  std::optional<std::int64_t> integer(std::int64_t least, std::int64_t most) const;
  std::optional<double> decimal() const;  // not negative
  // A number of bytes, with an optional k, m or g.
  std::optional<std::int64_t> size(std::int64_t least, std::int64_t most) const;

  // Matches the text against the words, ignoring case, and returns the value that is paired with the match.
  template <typename T>
  std::optional<T> choice(std::initializer_list<std::pair<std::string_view, T>> choices) const {
    std::vector<std::string> words;
    for (const auto& [word, value] : choices) words.emplace_back(word);
    const auto index = choose(words);
    if (!index) return std::nullopt;
    return choices.begin()[*index].second;
  }

  // These leave the target at its default when there is no value. T is an integer or a duration.
  void read(bool& target) const { target = boolean().value_or(target); }
  template <typename T>
  void read(T& target, std::int64_t least, std::int64_t most = int_max) const {
    if (const auto value = integer(least, most)) target = static_cast<T>(*value);
  }
  // A value from -1 to below `least` turns the limit off.
  template <typename T>
  void read_limit(std::optional<T>& target, std::int64_t least = 1, std::int64_t most = int_max) const {
    if (const auto value = integer(-1, most)) {
      target = *value < least ? std::nullopt : std::optional<T>{static_cast<T>(*value)};
    }
  }

  // Reports "<name> is 'value', but <rule>".
  void reject(std::string_view rule, std::string suggestion = {}) const;
  // "<name>", or "the attribute name".
  std::string label() const;

 private:
  void report_fault(Location location, std::string message, std::string suggestion = {}) const;
  // select() also records the names as ones that this element takes, for suggestions.
  std::vector<Element> select(std::initializer_list<std::string_view> names, bool attributes) const;
  std::vector<Element> matching(std::initializer_list<std::string_view> names, bool attributes) const;
  std::optional<std::size_t> choose(const std::vector<std::string>& words) const;
  std::optional<std::int64_t> within(std::string_view digits, std::int64_t unit, std::int64_t least,
                                     std::int64_t most) const;

  Node* node_;
  ReadContext* context_;
  Severity fault_severity_ = Severity::error;
};

}  // namespace reeve::descriptors::xml
