// Builds a Document from YAML.
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>

#include <map>
#include <set>
#include <sstream>

#include "tools/cli/project/document.hpp"
#include "tools/cli/project/files.hpp"

namespace tally::cli {
namespace {

using Kind = Document::Kind;

/// The parser reports a map's keys and values in turn. An alias shares its anchor's node, so it costs no copy.
class YamlBuilder final : public YAML::EventHandler {
 public:
  explicit YamlBuilder(Document& document) : document_(document) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(Kind::null, mark, anchor); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override { attach(*anchors_.at(anchor), mark.pos); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    add(Kind::scalar, mark, anchor, value);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({&add(Kind::list, mark, anchor)});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({&add(Kind::map, mark, anchor)});
  }
  void OnSequenceEnd() override { open_.pop_back(); }
  void OnMapEnd() override { open_.pop_back(); }

 private:
  struct Open {
    Document::Node* node;
    std::set<std::string> keys{};
  };

  Document::Node& add(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor, const std::string& text = "") {
    const auto offset = static_cast<std::size_t>(mark.pos);
    if (open_.empty() && !document_.nodes.empty() && kind != Kind::null)
      document_.fail(offset, "a second YAML document begins here; the file may hold only one");
    Document::Node& node = document_.nodes.emplace_back(Document::Node{kind, offset, text});
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &node;
    attach(node, offset);
    return node;
  }

  void attach(const Document::Node& node, std::size_t offset) {
    if (open_.empty()) return;
    std::vector<Document::Child>& children = open_.back().node->children;
    if (open_.back().node->kind == Kind::list) {
      children.push_back({"", offset, &node});
    } else if (!children.empty() && children.back().node == nullptr) {
      children.back().node = &node;
    } else if (!open_.back().keys.insert(node.text).second) {
      document_.fail(offset, fmt::format("the key {} appears twice", node.text));
    } else {
      children.push_back({node.text, offset});
    }
  }

  Document& document_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, const Document::Node*> anchors_;
};

}  // namespace

void parse_yaml(Document& document) {
  with_yaml_errors(document.path, document.text, [&](const std::string& yaml) {
    std::istringstream stream(yaml);
    YAML::Parser parser(stream);
    YamlBuilder builder(document);
    // The second call finds a second document. A loop would not end, since the parser stays put at a stray comma.
    if (parser.HandleNextDocument(builder)) parser.HandleNextDocument(builder);
  });
}

}  // namespace tally::cli
