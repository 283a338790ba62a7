reeve_library(admin PUBLIC reeve_domain reeve_rehearsal Boost::json PRIVATE OpenSSL::Crypto)
target_compile_definitions(reeve_admin PUBLIC REEVE_VERSION="${PROJECT_VERSION}")

set(console ${CMAKE_CURRENT_SOURCE_DIR}/console)
file(GLOB console_files CONFIGURE_DEPENDS RELATIVE ${console} console/*.html console/*.css console/*.js console/*.svg)
reeve_embed(reeve_admin console_files ${console} ${console_files})

find_path(REEVE_CHART_JS_FOLDER chart.min.js PATHS /usr/share/javascript/chart.js NO_CMAKE_FIND_ROOT_PATH REQUIRED
          DOC "The folder of Chart.js 3's chart.min.js, which Debian has in libjs-chart.js")
reeve_embed(reeve_admin chart_library ${REEVE_CHART_JS_FOLDER} chart.min.js)
