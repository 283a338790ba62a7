// libxml2 has global parser state, which this module tears down when it is unloaded.
#include <libxml/parser.h>

#include <string>

std::string use_library() {
  static const struct Parser {
    Parser() { xmlInitParser(); }
    ~Parser() { xmlCleanupParser(); }
  } parser;
  xmlDoc* document = xmlReadMemory("<ok/>", 5, nullptr, nullptr, 0);
  std::string root = reinterpret_cast<const char*>(xmlDocGetRootElement(document)->name);
  xmlFreeDoc(document);
  return root;
}
