#include "descriptors/xml/document.hpp"
#include "descriptors/xml/encoding.hpp"
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

class Xml : public DescriptorTest {
 public:
  std::optional<int> count_written_as(const std::string& count) {
    weblogic_xml(named("work-manager", "W", named("capacity", "C", count)));
    return application().modules.at(0).scheduling.constraints.at(0).count;
  }

  std::vector<std::string> problems_of_file(const std::string& bytes) {
    write("shop/WEB-INF/weblogic.xml", bytes);
    application();
    return problems();
  }
};

TEST_F(Xml, EveryEncodingAndLineEndGivesTheSameNameAndPlace) {
  for (const xml::Encoding& encoding : std::vector<xml::Encoding>{{"UTF-8", false},
                                                                  {"UTF-8", true},
                                                                  {"UTF-16LE", true},
                                                                  {"UTF-16BE", true},
                                                                  {"UTF-16LE", false},
                                                                  {"UTF-32LE", true},
                                                                  {"windows-1252", false},
                                                                  {"ISO-8859-15", false}}) {
    for (const char* line_end : {"\n", "\r\n", "\r"}) {
      SCOPED_TRACE(encoding.name);
      std::string text = "<?xml version = '1.0' encoding = '" + encoding.name + "'?>";
      for (const char* line :
           {"<w:weblogic-web-app xmlns:w='urn:any'><!-- é", "-->",
            "<!--é--><w:work-manager><w:name> café € </w:name></w:work-manager></w:weblogic-web-app>"}) {
        text.append(line_end).append(line);
      }
      write("shop/WEB-INF/weblogic.xml", present(xml::encode(text, encoding)));
      const WorkManager manager = application().modules.at(0).scheduling.work_managers.at(0);
      EXPECT_EQ(manager.name, "café €");
      EXPECT_EQ(manager.location.line(), 4);
      EXPECT_EQ(manager.location.column(), 9);
      EXPECT_THAT(problems(), IsEmpty());
    }
  }
}

TEST_F(Xml, ValuesMayBePaddedQuotedOrInterrupted) {
  for (const char* count : {"\n 12\t", "<![CDATA[ 12 ]]>", "1<!-- -->2", "+12", "012", "&#49;2", "${absent:12}"}) {
    EXPECT_EQ(count_written_as(tag("count", count)), 12) << count;
    EXPECT_THAT(problems(), IsEmpty());
  }
}

TEST_F(Xml, NoNumberIsMisread) {
  for (const char* count :
       {"1O", "5.5", "1,000", "1 0", "0x10", "", "-2", "2147483648", "99999999999999999999", "<a>1</a>"}) {
    EXPECT_EQ(count_written_as(tag("count", count)), std::nullopt) << count;
    EXPECT_THAT(problems(), ElementsAre(HasSubstr("error: <count>"))) << count;
  }
  count_written_as("<count>1</count><count>2</count>");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("<count> is repeated")));
}

TEST_F(Xml, NilMeansAbsentAndTruthHasSeveralSpellings) {
  weblogic_xml(
      named("work-manager", "W", "<capacity xsi:nil='true'/><ignore-stuck-threads>True</ignore-stuck-threads>"));
  const WorkManager manager = application().modules.at(0).scheduling.work_managers.at(0);
  EXPECT_FALSE(manager.capacity);
  EXPECT_TRUE(manager.options.ignore_stuck_threads);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Xml, ExpressionsComeFromTheEnvironment) {
  variables = {{"POOL_SIZE", "7"}, {"n", "3"}};
  EXPECT_EQ(count_written_as("<count>${pool.size:1}</count>"), 7);
  EXPECT_EQ(count_written_as("<count>${env.POOL_SIZE}${n}</count>"), 73);
  EXPECT_EQ(count_written_as("<count>${a,n:1}</count>"), 3);
  EXPECT_EQ(count_written_as("<count>${a:${b:4}}</count>"), 4);
  web_xml(tag("context-param", "<param-name>p</param-name><param-value>$5 $${n}</param-value>"));
  EXPECT_EQ(application().modules.at(0).context_parameters.at("p"), "$5 ${n}");
  EXPECT_THAT(problems(), IsEmpty());
  count_written_as("<count>${unset}</count>");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("'unset' is not set")));
}

TEST_F(Xml, ADiagnosticShowsTheLineACaretAndASuggestion) {
  weblogic_xml("\n  <work-manager><name>W</name>\n    <capacty/>\n  </work-manager>");
  application();
  EXPECT_EQ(diagnostics.to_string(),
            "WEB-INF/weblogic.xml:3:5: error: unknown element <capacty> in <work-manager>\n"
            "    3 |     <capacty/>\n"
            "      |     ^\n"
            "      = did you mean capacity?\n");
}

TEST_F(Xml, UnusedSettingsAreOneNoteAndTyposAreWarnings) {
  weblogic_xml("<jsp-descriptor/><jsp-descriptor/><fast-swap/><description>d</description><context-rot/>");
  application();
  EXPECT_EQ(diagnostics.count(Severity::note), 1U);
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("3 unused settings: jsp-descriptor, fast-swap\n"));
  EXPECT_FALSE(diagnostics.has_errors());
  diagnostics.promote_warnings();
  EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("error"), HasSubstr("did you mean context-root?"))));
}

TEST_F(Xml, ABrokenFileIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the file is empty"},
      {"<weblogic-web-app>\n<a>\n</weblogic-web-app>", ":3:3: error: this is not well-formed"},
      {"<weblogic-web-app/>\n<more/>", ":2:1: error: this is outside the root"},
      {"<weblogic-web-app a='1' a='2'/>", "attribute a is repeated"},
      {"<weblogic-web-app>\ncaf\xE9</weblogic-web-app>",
       ":2:4: error: the bytes here are not valid in the encoding UTF-8"},
      {"<?xml version='1.0' encoding='klingon'?><weblogic-web-app/>", "encoding 'klingon' is unknown"},
      {"<!DOCTYPE a [<!ENTITY n '5'>]><weblogic-web-app><a>&n;</a></weblogic-web-app>", "entity"},
      {"<weblogic-web-app a='&n;'/>", ":1:22: error: this entity"},
      {"<weblogic-web-app>1&#0;2</weblogic-web-app>", "names no character"},
      {"<weblogic-web-app a='&#xD800;'/>", "names no character"},
      {"<web-app/>", "this file needs <weblogic-web-app>"}};
  for (const auto& [bytes, message] : cases) EXPECT_THAT(problems_of_file(bytes), ElementsAre(HasSubstr(message)));
  EXPECT_THAT(problems_of_file("<!DOCTYPE w PUBLIC 'x' 'http://example.invalid/w.dtd'><weblogic-web-app/>"), IsEmpty());
}

TEST_F(Xml, AColumnCountsCharactersHoweverLongTheLineIs) {
  std::string accents;
  for (int i = 0; i < 40'000; ++i) accents += "\u00e9";
  EXPECT_THAT(problems_of_file("<weblogic-web-app>\r\n<!--" + accents + "--><work-manager/></weblogic-web-app>"),
              ElementsAre(HasSubstr(":2:40008: error")));
}

TEST_F(Xml, SizeDepthAndTheNumberOfMessagesAreBounded) {
  const auto repeat = [](const std::string& text, std::size_t times) {
    std::string result;
    for (std::size_t i = 0; i < times; ++i) result += text;
    return result;
  };
  EXPECT_THAT(problems_of_file(std::string(xml::max_file_size + 1, ' ')), ElementsAre(HasSubstr("may have 8 MiB")));
  EXPECT_THAT(problems_of_file(repeat("<a>", 100'000) + repeat("</a>", 100'000)), ElementsAre(HasSubstr("64 deep")));
  EXPECT_THAT(problems_of_file(tag("a", repeat("<a/>", xml::max_nodes))), ElementsAre(HasSubstr("more than 200000")));
  EXPECT_EQ(problems_of_file(tag("weblogic-web-app", repeat("<work-manager/>", 1000))).size(), Diagnostics::limit + 1);
}

}  // namespace
}  // namespace reeve::descriptors
