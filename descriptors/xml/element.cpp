#include "descriptors/xml/element.hpp"

#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "descriptors/xml/expression.hpp"

namespace reeve::descriptors::xml {
namespace {

// A name is copied to everything that uses it, so its length is limited.
constexpr std::size_t longest_name = 1024;

void mark_all_read(Node& node) {
  node.marks.read = node.marks.text_read = true;
  for (Node& child : node.children) mark_all_read(child);
}

std::optional<bool> truth_value(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "y" || word == "1") return true;
  if (word == "false" || word == "no" || word == "n" || word == "0") return false;
  return std::nullopt;
}

bool means(std::string_view text, std::string_view word) {
  if (word == "true" || word == "false") return truth_value(text) == (word == "true");
  return lower_case(text) == lower_case(word);
}

}  // namespace

Element::Element(Node* node, ReadContext& context) : node_(node), context_(&context) {
  if (node_ != nullptr) node_->marks.read = true;
}

std::string_view Element::name() const { return node_ != nullptr ? node_->name : std::string_view{}; }

std::string_view Element::namespace_uri() const { return node_ != nullptr ? node_->namespace_uri : std::string_view{}; }

Location Element::location() const { return node_ != nullptr ? node_->location : Location{}; }

Location Element::value_location() const { return node_ != nullptr ? node_->text_location : Location{}; }

std::string Element::label() const {
  return node_ != nullptr && node_->attribute ? fmt::format("the attribute {}", name()) : fmt::format("<{}>", name());
}

void Element::report_fault(Location location, std::string message, std::string suggestion) const {
  diagnostics().add({fault_severity_, std::move(location), std::move(message), std::move(suggestion)});
}

std::vector<Element> Element::select(std::initializer_list<std::string_view> names, bool attributes) const {
  for (const std::string_view wanted : names) {
    if (node_ != nullptr && !contains(node_->marks.asked, wanted)) node_->marks.asked.push_back(wanted);
  }
  return matching(names, attributes);
}

std::vector<Element> Element::matching(std::initializer_list<std::string_view> names, bool attributes) const {
  std::vector<Element> found;
  if (node_ == nullptr) return found;
  for (Node& node : node_->children) {
    if (node.attribute != attributes || node.nil || !contains(names, node.name)) continue;
    found.emplace_back(&node, *context_).fault_severity_ = fault_severity_;
  }
  return found;
}

std::vector<Element> Element::children(std::initializer_list<std::string_view> names) const {
  return select(names, false);
}

Element Element::one_of(std::initializer_list<std::string_view> names) const {
  const std::vector<Element> found = select(names, false);
  if (found.empty()) return {nullptr, *context_};
  const Element& first = found.front();
  for (std::size_t i = 1; i < found.size(); ++i) {
    const Element& extra = found[i];
    report_fault(extra.location(),
                 extra.name() == first.name()
                     ? fmt::format("{} is repeated in {}", extra.label(), label())
                     : fmt::format("{} may have only one of {} and {}", label(), first.label(), extra.label()),
                 fmt::format("the first is at {}; keep one", first.location().to_string()));
    extra.ignore();
  }
  return first;
}

Element Element::child(std::string_view name) const { return one_of({name}); }

Element Element::attribute(std::string_view name) const {
  const std::vector<Element> found = select({name}, true);
  return found.empty() ? Element{nullptr, *context_} : found.front();
}

Element Element::required(std::string_view name) const {
  Element found = child(name);
  if (node_ != nullptr && !found) report_fault(location(), fmt::format("{} needs <{}>", label(), name));
  return found;
}

Element Element::required_attribute(std::string_view name) const {
  Element found = attribute(name);
  if (node_ != nullptr && !found) {
    report_fault(location(), fmt::format("{} needs the attribute {}", label(), name));
  }
  return found;
}

bool Element::has_elements() const {
  return node_ != nullptr && std::ranges::any_of(node_->children, [](const Node& node) { return !node.attribute; });
}

Element Element::strict() const {
  if (node_ != nullptr) node_->marks.unknown = Severity::error;
  return *this;
}

Element Element::partly_read() const {
  if (node_ != nullptr) node_->marks.unknown = Severity::note;
  return *this;
}

Element Element::lenient() const {
  Element handle = *this;
  handle.fault_severity_ = Severity::warning;
  return handle;
}

void Element::ignore() const {
  if (node_ != nullptr) mark_all_read(*node_);
}

void Element::leave_unused() const {
  if (node_ != nullptr) node_->marks.no_effect = true;
}

void Element::leave_unused(std::initializer_list<std::string_view> names) const {
  for (const Element& element : matching(names, false)) element.leave_unused();
}

void Element::warn_unsupported(std::string_view name, std::string_view consequence,
                               std::initializer_list<std::string_view> harmless_values) const {
  bool warned = false;
  for (const Element& element : matching({name}, false)) {
    const Expansion value = expand(element.node_->text, context_->environment);
    const auto is_value = [&value](std::string_view word) { return means(trim(value.text), word); };
    if (value.problem.empty() && !element.has_elements() && std::ranges::any_of(harmless_values, is_value)) {
      element.leave_unused();
      continue;
    }
    element.ignore();
    if (std::exchange(warned, true)) continue;
    diagnostics().warning(element.location(), fmt::format("{} is not supported: {}", element.label(), consequence));
  }
}

std::optional<std::string> Element::text() const {
  if (node_ == nullptr) return std::nullopt;
  if (has_elements()) {
    report_fault(location(), fmt::format("{} takes text here, not elements", label()));
    ignore();
    return std::nullopt;
  }
  const bool first_time = !std::exchange(node_->marks.text_read, true);
  const Expansion expansion = expand(node_->text, context_->environment);
  if (expansion.problem.empty()) return std::string{trim(expansion.text)};
  if (first_time) {
    // The problem quotes a part of the value.
    const bool secret = (name() == "password" || name() == "url") && !expansion.is_file_problem;
    report_fault(value_location(),
                 secret ? label() + " has an expression that is malformed, or whose variable is not set"
                        : fmt::format("in {}, {}", label(), expansion.problem),
                 "an expression is ${name} or ${name:default}; write $${ for a plain ${");
  }
  return std::nullopt;
}

std::string Element::text_or(std::string fallback) const {
  auto value = reference();
  return value ? std::move(value->value) : std::move(fallback);
}

std::optional<Name> Element::reference() const {
  auto value = text();
  if (!value || value->empty()) return std::nullopt;
  return Name{std::move(*value), value_location()};
}

std::optional<Name> Element::nonempty() const {
  auto value = text();
  if (!value) return std::nullopt;
  if (value->empty()) {
    report_fault(location(), label() + " is empty");
    return std::nullopt;
  }
  if (value->size() > longest_name) {
    reject(fmt::format("it may have at most {} bytes", longest_name));
    return std::nullopt;
  }
  if (std::ranges::any_of(*value, [](char c) { return static_cast<unsigned char>(c) < 0x20; })) {
    reject("it may not hold a line break or another control character");
    return std::nullopt;
  }
  return Name{std::move(*value), value_location()};
}

std::vector<std::string> Element::texts(std::string_view child_name) const {
  std::vector<std::string> values;
  for (const Element& element : children(child_name)) {
    if (auto value = element.reference()) values.push_back(std::move(value->value));
  }
  return values;
}

void Element::reject(std::string_view rule, std::string suggestion) const {
  const std::string value = text().value_or("");
  report_fault(value_location(),
               fmt::format("{} is {}, but {}{}", label(), value.empty() ? "empty" : quote(value), rule,
                           fault_severity_ == Severity::error ? "" : ", so it is ignored"),
               std::move(suggestion));
}

std::optional<bool> Element::boolean() const {
  const auto value = text();
  if (!value) return std::nullopt;
  const auto truth = truth_value(*value);
  if (!truth) reject("it must be true or false");
  return truth;
}

std::optional<std::int64_t> Element::within(std::string_view digits, std::int64_t unit, std::int64_t least,
                                            std::int64_t most) const {
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  std::int64_t number = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc::invalid_argument || stop != digits.data() + digits.size()) {
    reject("it must be a whole number");
  } else if (error != std::errc{} || __builtin_mul_overflow(number, unit, &number) || number < least || number > most) {
    reject(fmt::format("it must be from {} to {}", least, most));
  } else {
    return number;
  }
  return std::nullopt;
}

std::optional<std::int64_t> Element::integer(std::int64_t least, std::int64_t most) const {
  const auto value = text();
  return value ? within(*value, 1, least, most) : std::nullopt;
}

std::optional<std::int64_t> Element::size(std::int64_t least, std::int64_t most) const {
  const auto value = text();
  if (!value) return std::nullopt;
  std::string digits = lower_case(*value);
  if (digits.ends_with('b')) digits.pop_back();
  const std::size_t power = digits.empty() ? std::string::npos : std::string_view{"kmgt"}.find(digits.back());
  if (power == std::string::npos) return within(digits, 1, least, most);
  digits.pop_back();
  return within(trim(digits), std::int64_t{1} << (10 * (power + 1)), least, most);
}

std::optional<double> Element::decimal() const {
  const auto value = text();
  if (!value) return std::nullopt;
  double number = 0;
  const char* const end = value->data() + value->size();
  const auto [stop, error] = std::from_chars(value->data(), end, number, std::chars_format::fixed);
  if (error == std::errc{} && stop == end && std::isfinite(number) && number >= 0) return number;
  reject("it must be a number, 0 or more");
  return std::nullopt;
}

std::optional<std::size_t> Element::choose(const std::vector<std::string>& words) const {
  const auto value = text();
  if (!value) return std::nullopt;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (lower_case(words[i]) == lower_case(*value)) return i;
  }
  reject("it must be one of " + join(words));
  return std::nullopt;
}

}  // namespace reeve::descriptors::xml
