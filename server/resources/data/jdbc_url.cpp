#include "server/resources/data/jdbc_url.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

#include <boost/url/pct_string_view.hpp>
#include <fmt/core.h>

#include "server/resources/data/value.hpp"

namespace reeve::resources {
namespace {

constexpr std::string_view jdbc_scheme = "jdbc:";

bool is_plain_word(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; });
}

}  // namespace

std::string_view driver_name_of(std::string_view url) {
  if (!url.starts_with(jdbc_scheme)) return {};
  url.remove_prefix(jdbc_scheme.size());
  const auto colon = url.find(':');
  return colon != std::string_view::npos && is_plain_word(url.substr(0, colon)) ? url.substr(0, colon) : "";
}

JdbcUrl parse_jdbc_url(const ConnectionSettings& settings) {
  const std::string rest = settings.url.substr(jdbc_scheme.size() + driver_name_of(settings.url).size() + 1);
  const auto question = rest.find('?');
  JdbcUrl url{rest.substr(0, question), {}};
  for (const auto& [name, value] : settings.properties) {
    url.parameters.push_back({name, value, fmt::format("the property '{}'", name)});
  }
  if (question == std::string::npos) return url;

  // If a password contains an unencoded &, the rest of it looks like further parameters. So errors refer to the
  // parameters after a password by number, not by name.
  bool past_password = false;
  int number = 0;
  for (const auto& pair : split_at(rest.substr(question + 1), '&')) {
    const auto equals = pair.find('=');
    const std::string name = pair.substr(0, equals);
    ++number;
    url.parameters.push_back({name, equals == std::string::npos ? "" : url_decoded(pair.substr(equals + 1)),
                              past_password || !is_plain_word(name) ? fmt::format("parameter {} of the URL", number)
                                                                    : fmt::format("the parameter '{}'", name)});
    past_password = past_password || name.ends_with("password");
  }
  return url;
}

std::string url_decoded(std::string_view text) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded) throw DataError{"the URL has a % without two hexadecimal digits after it; write % itself as %25"};
  boost::urls::encoding_opts options;
  options.space_as_plus = true;  // + means a space, as in Java's URLDecoder
  return encoded->decode(options);
}

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream{std::string{text}};
  for (std::string piece; std::getline(stream, piece, separator);) {
    if (!piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

}  // namespace reeve::resources
