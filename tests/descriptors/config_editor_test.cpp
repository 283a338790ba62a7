#include "descriptors/config_editor.hpp"

#include "descriptors/xml/encoding.hpp"
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

using Settings = std::vector<std::string>;

constexpr std::string_view edited_config = R"(<?xml version="1.0"?>
<!-- ours -->
<domain>
    <self-tuning>
        <!-- the database's limit -->
        <max-threads-constraint>
            <name>Db</name>
            <count> 4 <!-- was 4 --></count>
        </max-threads-constraint>
        <work-manager><name>W</name><max-threads-constraint>Db</max-threads-constraint></work-manager>
    </self-tuning>
</domain>
)";

std::string config_with(std::string_view old, std::string_view now) {
  std::string text{edited_config};
  return text.replace(text.find(old), old.size(), now);
}

template <typename Edit>
std::string refusal_of(Edit edit) {
  try {
    edit();
  } catch (const EditError& error) {
    return error.what();
  }
  return "no refusal";
}

TEST(ConfigEditor, SetChangesOnlyTheValue) {
  EXPECT_EQ(config_set(edited_config, Kind::max_threads, "Db", Settings{"count=8"}), config_with("> 4 <", "> 8 <"));
  EXPECT_EQ(config_set(edited_config, Kind::work_manager, "W", Settings{"max-threads-constraint=", "notes=a<b & c"}),
            config_with("<max-threads-constraint>Db</max-threads-constraint>", "<notes>a&lt;b &amp; c</notes>"));
}

TEST(ConfigEditor, CreateFollowsTheLayoutAndDeleteUndoesIt) {
  const std::string created = config_create(edited_config, Kind::capacity, "C", Settings{"count=7"});
  EXPECT_EQ(created, config_with("    </self-tuning>", R"(        <capacity>
            <name>C</name>
            <count>7</count>
        </capacity>
    </self-tuning>)"));
  EXPECT_EQ(config_delete(created, Kind::capacity, "C"), edited_config);
}

TEST(ConfigEditor, KeepsPrefixLineEndsAndEncoding) {
  const xml::Encoding encoding{"UTF-16BE", true};
  const std::string before = present(xml::encode("<d:domain xmlns:d='u' />\r\n", encoding));
  EXPECT_EQ(
      config_create(before, Kind::work_manager, "é", {}),
      xml::encode("<d:domain xmlns:d='u'>\r\n  <d:self-tuning>\r\n    <d:work-manager>\r\n      <d:name>é</d:name>\r\n"
                  "    </d:work-manager>\r\n  </d:self-tuning>\r\n</d:domain>\r\n",
                  encoding));
  const std::string latin = "<?xml version='1.0' encoding='ISO-8859-1'?><domain/>";
  EXPECT_THAT(config_create(latin, Kind::work_manager, "é", {}), HasSubstr("<name>\xE9</name>"));
  EXPECT_THAT(refusal_of([&] { config_create(latin, Kind::work_manager, "€", {}); }), HasSubstr("cannot hold"));
}

TEST(ConfigEditor, RefusesWithTheReason) {
  EXPECT_THAT(refusal_of([] { config_delete(edited_config, Kind::max_threads, "Db"); }),
              HasSubstr("in use by the work-manager 'W' (config.xml:10)"));
  EXPECT_THAT(refusal_of([] { config_delete(edited_config, Kind::max_threads, "db"); }), HasSubstr("did you mean Db?"));
  EXPECT_THAT(refusal_of([] { config_create(edited_config, Kind::work_manager, "W", {}); }),
              HasSubstr("already exists"));
  EXPECT_THAT(refusal_of([] { config_set(edited_config, Kind::max_threads, "Db", Settings{"size=1"}); }),
              HasSubstr("it takes count"));
  EXPECT_THAT(refusal_of([] { config_show("<domain>"); }), HasSubstr("not well-formed"));
}

using EditedConfig = DescriptorTest;

TEST_F(EditedConfig, IsReadAsItWasSetAndShownAsItIsSet) {
  std::string config = config_create("<domain/>", Kind::fair_share, "High", Settings{"fair-share=80"});
  config = config_create(config, Kind::context, "ByCaller", Settings{"user:ann=High", "group:staff=High", "user:ann="});
  config = config_create(config, Kind::work_manager, "W",
                         Settings{"fair-share-request-class=High", "context-request-class=ByCaller",
                                  "work-manager-shutdown-trigger.stuck-thread-count=2"});
  domain_options.config_text = config;
  const Resolution resolution{domain()};
  EXPECT_EQ(diagnostics.to_string(), "");
  const ResolvedWorkManager& manager = resolution.work_managers().at(0);
  EXPECT_EQ(present(manager.request_class).cases.at(0).group, "staff");
  EXPECT_EQ(present(manager.options.shutdown_trigger).stuck_thread_count, 2);
  EXPECT_EQ(config_show(config).size(), 3U);
  EXPECT_THAT(config_show(config, Kind::context, "ByCaller").at(0).settings,
              ElementsAre(testing::Pair("group:staff", "High")));
  EXPECT_THAT(refusal_of([&] { config_delete(config, Kind::fair_share, "High"); }), HasSubstr("'ByCaller'"));
}

TEST_F(EditedConfig, KeepsCasesInTheOrderTyped) {
  const auto create = [](const Settings& cases) { return config_create("<domain/>\n", Kind::context, "C", cases); };
  const auto set = [&](const Settings& cases) {
    return config_set(create({"user:a=X", "user:b=X", "user:c=X"}), Kind::context, "C", cases);
  };
  EXPECT_EQ(set({"group:new=X", "user:a=X"}), create({"group:new=X", "user:a=X", "user:b=X", "user:c=X"}));
  EXPECT_EQ(set({"user:c=X", "user:b=Y", "user:a=X"}), create({"user:c=X", "user:b=Y", "user:a=X"}));
  EXPECT_EQ(set({"user:b=Y", "user:a=", "group:new=X"}), create({"user:b=Y", "user:c=X", "group:new=X"}));
}

}  // namespace
}  // namespace reeve::descriptors
