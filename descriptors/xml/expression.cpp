#include "descriptors/xml/expression.hpp"

#include <cctype>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "descriptors/text.hpp"

namespace reeve::descriptors::xml {
namespace {

constexpr int max_expression_depth = 8;
constexpr std::size_t max_expansion_growth = std::size_t{1} << 20U;

std::optional<std::string> variable(std::string name, const Environment& environment) {
  if (!environment) return std::nullopt;
  if (name.starts_with("env.")) return environment(name.substr(4));
  if (auto value = environment(name)) return value;
  for (char& c : name) {
    const auto byte = static_cast<unsigned char>(c);
    c = std::isalnum(byte) != 0 ? static_cast<char>(std::toupper(byte)) : '_';
  }
  return environment(name);
}

// `text` starts with "${".
std::size_t closing_brace(std::string_view text) {
  int open = 0;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '{') ++open;
    if (text[i] == '}' && --open == 0) return i;
  }
  return std::string_view::npos;
}

void expand_into(std::string_view text, const Environment& environment, int depth, Expansion& result);

void substitute_file(std::string_view written_path, const Environment& environment, int depth, Expansion& result) {
  Expansion path;
  expand_into(written_path, environment, depth + 1, path);
  if (!path.problem.empty()) {
    result = std::move(path);
    return;
  }
  try {
    const auto content = environment ? environment(std::string{file_prefix} + path.text) : std::nullopt;
    if (!content) throw std::runtime_error{"no file can be read here"};
    result.text += *content;
  } catch (const std::runtime_error& error) {
    result.problem = error.what();
    result.is_file_problem = true;
  }
}

void substitute(std::string_view body, const Environment& environment, int depth, Expansion& result) {
  const std::size_t colon = body.find(':');
  const bool is_file = body.starts_with(file_prefix);
  for (const std::string& name : split(is_file ? "" : body.substr(0, colon), ',')) {
    if (const auto value = variable(name, environment)) {
      result.text += *value;
      return;
    }
  }
  if (colon == std::string_view::npos) {
    result.problem = fmt::format("the environment variable {} is not set, and has no default", quote(body));
  } else if (depth == max_expression_depth) {
    result.problem = fmt::format("expressions are nested more than {} deep", max_expression_depth);
  } else if (is_file) {
    substitute_file(body.substr(colon + 1), environment, depth, result);
  } else {
    expand_into(body.substr(colon + 1), environment, depth + 1, result);
  }
}

void expand_into(std::string_view text, const Environment& environment, int depth, Expansion& result) {
  const std::size_t longest = result.text.size() + text.size() + max_expansion_growth;
  while (!text.empty() && result.problem.empty()) {
    if (text.starts_with("$${")) {
      result.text += "${";
      text.remove_prefix(3);
    } else if (!text.starts_with("${")) {
      result.text += text.front();
      text.remove_prefix(1);
    } else if (const std::size_t close = closing_brace(text); close == std::string_view::npos) {
      result.problem = "an expression has no closing }";
    } else {
      substitute(text.substr(2, close - 2), environment, depth, result);
      text.remove_prefix(close + 1);
      if (result.text.size() > longest) result.problem = "expressions add more than 1 MiB to the value";
    }
  }
}

}  // namespace

Expansion expand(std::string_view text, const Environment& environment) {
  Expansion result;
  expand_into(text, environment, 1, result);
  return result;
}

}  // namespace reeve::descriptors::xml
