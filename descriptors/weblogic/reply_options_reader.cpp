#include "descriptors/weblogic/reply_options_reader.hpp"

#include <algorithm>
#include <cctype>

#include "descriptors/text.hpp"
#include "descriptors/weblogic/url_paths.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char each) { return each >= ' ' && each <= '~'; });
}

// Each child may list several items, with commas or white space between them.
std::vector<std::pair<Element, std::string>> list_items(const Element& parent, std::string_view child_name) {
  std::vector<std::pair<Element, std::string>> items;
  for (const Element& element : parent.children(child_name)) {
    std::string text = element.text_or("");
    std::ranges::replace_if(text, [](unsigned char each) { return std::isspace(each) != 0; }, ',');
    const std::vector<std::string> words = split(text, ',');
    if (words.empty()) element.nonempty();
    for (const std::string& word : words) items.emplace_back(element, word);
  }
  return items;
}

// The names of methods or of headers.
std::vector<std::string> read_tokens(const Element& parent, std::string_view child_name) {
  const auto is_allowed = [](unsigned char each) {
    return std::isalnum(each) != 0 ||
           std::string_view{"!#$%&'*+-.^_`|~"}.find(static_cast<char>(each)) != std::string_view::npos;
  };
  std::vector<std::string> tokens;
  for (auto& [element, token] : list_items(parent, child_name)) {
    if (std::ranges::all_of(token, is_allowed)) {
      tokens.push_back(std::move(token));
    } else {
      element.reject(quote(token) + " cannot be the name of a method or a header");
    }
  }
  return tokens;
}

// An origin is compared with what a browser sends, which has no last slash and no default port.
std::vector<std::string> read_origins(const Element& cors) {
  std::vector<std::string> origins;
  if (cors.children("allowed-origin").empty()) cors.required("allowed-origin");
  for (const auto& [element, written] : list_items(cors, "allowed-origin")) {
    std::string origin = lower_case(written);
    if (origin.ends_with('/')) origin.pop_back();
    if (origin.ends_with(origin.starts_with("https:") ? ":443" : ":80")) origin.erase(origin.rfind(':'));
    const std::size_t scheme_end = origin.find("://");
    const bool is_origin = scheme_end != std::string::npos && scheme_end + 3 < origin.size() &&
                           origin.find_first_of("/*?#@", scheme_end + 3) == std::string::npos;
    if (origin == "*" || (is_origin && is_printable_ascii(origin))) {
      origins.push_back(std::move(origin));
    } else {
      element.reject("an origin is a scheme and a host, without a path or a wildcard",
                     "for example https://shop.example, or * alone for every site");
    }
  }
  return origins;
}

std::optional<Cors> read_cors(const Element& element) {
  if (!element) return std::nullopt;
  Cors cors{.origins = read_origins(element),
            .methods = read_tokens(element, "allowed-method"),
            .headers = read_tokens(element, "allowed-header"),
            .exposed_headers = read_tokens(element, "exposed-header")};
  if (contains(cors.methods, "*")) cors.methods.clear();
  if (contains(cors.headers, "*")) cors.headers.clear();
  element.child("max-age-secs").read(cors.max_age, 0, 86'400);
  const Element credentials = element.child("allow-credentials");
  credentials.read(cors.allow_credentials);
  if (cors.allow_credentials && contains(cors.origins, "*")) {
    credentials.reject("every site could then act as the signed-in user", "list the origins instead of *");
  }
  return cors;
}

std::optional<Gzip> read_gzip(const Element& element) {
  Gzip gzip;
  element.child("min-content-length").read(gzip.min_content_length, 0);
  for (const auto& [child, type] : list_items(element, "content-type")) {
    if (type.find('/') != std::string::npos) {
      gzip.content_types.push_back(lower_case(type));
    } else {
      child.reject("a content type has a slash", "for example text/javascript, or text/*");
    }
  }
  // <gzip-compression>false</gzip-compression> must not turn it on.
  if (!element.has_elements() && !element.text_or("").empty() && !element.boolean().value_or(false))
    return std::nullopt;
  if (!element || !element.child("enabled").boolean().value_or(true)) return std::nullopt;
  return gzip;
}

std::optional<CacheRule> read_cache_rule(const Element& element) {
  if (element.children("url-pattern").empty()) element.required("url-pattern");
  CacheRule rule{.url_patterns = read_url_patterns(element, "url-pattern", PatternUse::mapping)};
  const Element value = element.required("value");
  const auto text = value.nonempty();
  if (!text) return std::nullopt;
  if (!is_printable_ascii(text->value)) value.reject("a header's value is one line of ASCII");
  rule.value = text->value;
  return rule;
}

std::optional<Fallback> read_fallback(const Element& element) {
  if (!element) return std::nullopt;
  std::vector<std::string> excluded = read_url_patterns(element, "exclude", PatternUse::mapping);
  auto path = read_page_path(element.required("location"));
  if (!path) return std::nullopt;
  return Fallback{std::move(*path), std::move(excluded)};
}

}  // namespace

ReplyOptions read_reply_options(const Element& weblogic_web_app) {
  // The first release ignored WebLogic's own elements among these.
  const Element lenient = weblogic_web_app.lenient();
  ReplyOptions options{.cors = read_cors(weblogic_web_app.child("cors").strict()),
                       .fallback = read_fallback(weblogic_web_app.child("fallback").strict())};
  for (const Element& container : lenient.children("container-descriptor")) {
    if (auto gzip = read_gzip(container.child("gzip-compression"))) options.gzip = std::move(gzip);
  }
  for (const Element& element : weblogic_web_app.children("cache-control")) {
    if (auto rule = read_cache_rule(element.strict())) options.cache_rules.push_back(std::move(*rule));
  }
  const Element async = lenient.child("async-descriptor");
  async.child("timeout-secs").read_limit(options.deferred_timeout);
  async.child("heartbeat-secs").read(options.heartbeat, 1, 3600);
  async.leave_unused({"timeout-check-interval-secs"});
  return options;
}

}  // namespace reeve::descriptors::weblogic
