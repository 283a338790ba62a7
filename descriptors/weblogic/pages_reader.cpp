#include "descriptors/weblogic/pages_reader.hpp"

#include <array>

#include "descriptors/text.hpp"
#include "descriptors/weblogic/url_paths.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

void read_error_page(const Element& element, Pages& pages) {
  static constexpr std::array<std::string_view, 4> any_exception{"std::exception", "java.lang.Throwable",
                                                                 "java.lang.Exception", "java.lang.RuntimeException"};
  const auto path = read_page_path(element.required("location"));
  const Element cause = element.one_of({"error-code", "exception-type"});
  if (cause.name() == "exception-type") {
    if (!contains(any_exception, cause.text_or(""))) {
      element.diagnostics().warning(cause.location(),
                                    "this <error-page> is unused: an exception's type stays in its module",
                                    "write std::exception, or <error-code>500</error-code>");
    } else if (path) {
      pages.error_pages.emplace(500, *path);
    }
    return;
  }
  const auto status = cause ? cause.integer(400, 599) : std::optional<std::int64_t>{Pages::any_error};
  if (!status || !path) return;
  const auto [first, added] = pages.error_pages.emplace(static_cast<int>(*status), *path);
  if (!added && first->second.value != path->value) {
    element.diagnostics().warning(element.location(),
                                  "this <error-page> is unused: an earlier one is for the same errors",
                                  "the first is at " + first->second.location.to_string());
  }
}

}  // namespace

Pages read_pages(const Element& web_app) {
  Pages pages;
  const std::vector<Element> lists = web_app.children("welcome-file-list");
  if (!lists.empty()) pages.welcome_files.clear();
  for (const Element& list : lists) {
    for (const Element& file : list.children("welcome-file")) {
      if (const auto path = read_page_path(file)) pages.welcome_files.push_back(path->value.substr(1));
    }
  }
  for (const Element& element : web_app.children("error-page")) read_error_page(element, pages);
  for (const Element& mapping : web_app.children("mime-mapping")) {
    const auto extension = mapping.required("extension").nonempty();
    const auto type = mapping.required("mime-type").nonempty();
    if (extension && type) pages.mime_types[lower_case(extension->value)] = type->value;
  }
  return pages;
}

}  // namespace reeve::descriptors::weblogic
