#include "server/logging/log_pattern.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <stdexcept>

namespace reeve {
namespace {

bool take_prefix(std::string_view& rest, char prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(1);
  return true;
}

std::optional<std::size_t> take_number(std::string_view& rest) {
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error != std::errc{}) return std::nullopt;
  rest.remove_prefix(end - rest.data());
  return number;
}

/// How many bytes at the start of `text` are a character that could end a line or steer a terminal.
std::size_t control_character_size(std::string_view text) {
  const auto byte = [text](std::size_t at) { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U; };
  if ((byte(0) < 0x20 && text[0] != '\t') || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) <= 0x9f) return 2;                       // C1, such as NEL
  if (byte(0) == 0xe2 && byte(1) == 0x80 && (byte(2) == 0xa8 || byte(2) == 0xa9)) return 3;  // Unicode's separators
  return 0;
}

std::string escape_for_log(std::string_view text, std::string_view newline = "\\x0a") {
  std::string escaped;
  escaped.reserve(text.size());
  while (!text.empty()) {
    const std::size_t control = control_character_size(text);
    if (control == 0) {
      escaped += text.front();
    } else if (text.front() == '\n') {
      escaped += newline;
    } else {
      for (const char byte : text.substr(0, control)) escaped += fmt::format("\\x{:02x}", std::uint8_t(byte));
    }
    text.remove_prefix(std::max<std::size_t>(control, 1));
  }
  return escaped;
}

std::string_view last_segments(std::string_view category, std::size_t segments) {
  for (std::size_t at = category.size(); at > 0 && segments > 0; --at) {
    if (category[at - 1] == '.' && --segments == 0) return category.substr(at);
  }
  return category;
}

/// What %X{key} gives.
std::string context_value(const LogContext& context, std::string_view key) {
  if (key == "application") return escape_for_log(context.application);
  if (key == "work-manager") return escape_for_log(context.work_manager);
  if (key == "trace_id") return context.trace ? to_hex(context.trace) : "";
  if (key == "span_id") return context.span != 0 ? to_hex(context.span) : "";
  const auto field = std::ranges::find(context.fields, key, &LogField::name);
  return field != context.fields.end() ? escape_for_log(field->value) : "";
}

/// What a bare %X gives, such as " {trace_id=4bf9..., order=17}". It names the application unless the category does.
std::string whole_context(const LogRecord& record) {
  std::string text;
  const auto add = [&text](std::string_view name, std::string_view value) {
    text.append(text.empty() ? " {" : ", ").append(name).append("=");
    for (const char byte : escape_for_log(value)) {
      const bool is_punctuation = byte == '{' || byte == '}' || byte == ',';
      text += is_punctuation ? fmt::format("\\x{:02x}", std::uint8_t(byte)) : std::string(1, byte);
    }
  };
  const LogContext& context = record.context;
  if (!context.application.empty() && !record.category.starts_with(application_category_prefix)) {
    add("application", context.application);
  }
  if (context.trace) add("trace_id", to_hex(context.trace));
  for (const LogField& field : context.fields) add(field.name, field.value);
  return text.empty() ? text : text + "}";
}

}  // namespace

LogPattern::LogPattern(std::string_view pattern) {
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::string_view start = rest;
    if (!take_prefix(rest, '%')) {
      fields_.push_back({.argument = std::string(rest.substr(0, rest.find('%')))});
      rest.remove_prefix(fields_.back().argument.size());
      continue;
    }
    try {
      fields_.push_back(take_field(rest));
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(
          fmt::format("bad token '{}' in the pattern: {}", start.substr(0, start.size() - rest.size()), error.what()));
    }
  }
}

LogPattern::Field LogPattern::take_field(std::string_view& rest) {
  Field field;
  field.pad_right = take_prefix(rest, '-');
  field.min_width = take_number(rest).value_or(0);
  if (take_prefix(rest, '.')) {
    field.keep_end = take_prefix(rest, '-');
    field.max_width = take_number(rest).value_or(std::string::npos);
  }
  if (rest.empty()) throw std::invalid_argument("it has no letter");
  field.conversion = rest.front();
  rest.remove_prefix(1);

  if (std::string_view("dcXKeE").find(field.conversion) != std::string_view::npos && take_prefix(rest, '{')) {
    field.argument = rest.substr(0, rest.find('}'));
    rest.remove_prefix(field.argument.size());
    if (!take_prefix(rest, '}')) throw std::invalid_argument("its brace is not closed");
  }

  if (field.conversion == 'd') {
    field.date.emplace(field.argument);
  } else if (field.conversion == 'c') {
    std::string_view argument = field.argument;
    field.segments = take_number(argument).value_or(0);
    if (!argument.empty()) throw std::invalid_argument("a category takes a number of segments, as in %c{1}");
  } else if (field.conversion == 'X') {
    if (!field.argument.empty() && !is_log_field_name(field.argument)) {
      throw std::invalid_argument("the key is application, work-manager, trace_id, span_id or a name of log_context");
    }
  } else if (std::string_view("pPtsmeEKn%").find(field.conversion) == std::string_view::npos) {
    throw std::invalid_argument("the tokens are %d %p %P %c %t %s %m %e %E %X %K %n and %%");
  }
  return field;
}

std::string LogPattern::text_of(const Field& field, const LogRecord& record) {
  if (field.date) return field.date->format(record.time);
  switch (field.conversion) {
    case 0: return field.argument;
    case 'p':
    case 'P': return std::string(name_of(record.level));
    case 'c': return escape_for_log(last_segments(record.category, field.segments));
    case 't': return escape_for_log(record.context.thread);
    case 'X': return field.argument.empty() ? whole_context(record) : context_value(record.context, field.argument);
    case 's':
    case 'm': return escape_for_log(record.message.substr(0, record.message.find_last_not_of('\n') + 1), "\n\t");
    case 'n': return "\n";
    case '%': return "%";
    default: return {};  // no colour, and an exception's text is part of the message
  }
}

std::string LogPattern::format(const LogRecord& record) const {
  std::string line;
  for (const Field& field : fields_) {
    std::string text = text_of(field, record);
    if (text.size() > field.max_width) {
      text = text.substr(field.keep_end ? text.size() - field.max_width : 0, field.max_width);
    }
    const std::size_t padding = field.min_width - std::min(field.min_width, text.size());
    line.append(field.pad_right ? 0 : padding, ' ').append(text).append(field.pad_right ? padding : 0, ' ');
  }
  if (!line.ends_with('\n')) line += '\n';
  return line;
}

std::optional<std::string> log_pattern_error(std::string_view pattern) {
  try {
    const LogPattern parsed{pattern};
    return std::nullopt;
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
}

}  // namespace reeve
