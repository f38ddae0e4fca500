#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>

#include "input/file.hpp"
#include "input/tree.hpp"
#include "input/yaml.hpp"
#include "model/utf8.hpp"

namespace fabricvet::input {
namespace {

constexpr std::size_t kDeepest = 16;
constexpr std::size_t kMostValues = 200'000;
constexpr int kMostOpenBrackets = 1000;

std::string too_deep() { return fmt::format("lists and maps nest deeper than the limit of {}.", kDeepest); }

/// Builds from the parser's events, so that a limit ends the parse at once.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string file) : file_(std::move(file)) {}

  [[nodiscard]] const std::shared_ptr<const Tree>& root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { anchors_.clear(); }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The parser's mark is that of whatever follows, so a missing value takes the line of its key.
    const bool has_key =
        !open_.empty() && open_.back().first.kind == Tree::Kind::map && open_.back().first.children.size() % 2 == 1;
    finish({.line = has_key ? open_.back().first.children.back()->line : mark.line + 1}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    finish({.kind = Tree::Kind::scalar, .line = mark.line + 1, .text = value, .bytes = value.size()}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse_at(file_, mark.line + 1, "an alias refers to the value that holds it.");
    attach(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Tree::Kind::list, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Tree::Kind::map, mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  void open(Tree::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == kDeepest) refuse_at(file_, mark.line + 1, too_deep());
    open_.emplace_back(Tree{.kind = kind, .line = mark.line + 1}, anchor);
  }

  void close() {
    auto [tree, anchor] = std::move(open_.back());
    open_.pop_back();
    finish(std::move(tree), anchor);
  }

  void finish(Tree tree, YAML::anchor_t anchor) {
    const auto shared = std::make_shared<const Tree>(std::move(tree));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = shared;
    attach(shared);
  }

  void attach(const std::shared_ptr<const Tree>& tree) {
    if (open_.empty()) {
      if (tree->kind == Tree::Kind::nothing) return;
      if (root_->kind != Tree::Kind::nothing) {
        refuse_at(file_, tree->line,
                  "a second document begins here. Remove any '---' above, and check the indentation.");
      }
      root_ = tree;
      return;
    }
    Tree& parent = open_.back().first;
    parent.children.push_back(tree);
    parent.values += tree->values;
    parent.bytes += tree->bytes;
    if (parent.values > kMostValues || parent.bytes > kLargestFile) {
      refuse_at(file_, parent.line,
                fmt::format("with aliases expanded, this is over the limit of {} values or 1 MiB.", kMostValues));
    }
  }

  std::string file_;
  std::shared_ptr<const Tree> root_ = std::make_shared<const Tree>();
  std::vector<std::pair<Tree, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, std::shared_ptr<const Tree>> anchors_;
};

/// What yaml-cpp would explain badly, or, for open brackets, hold in memory before it reports the first.
void check_lines(const std::string& text, const std::string& name) {
  std::istringstream lines(text);
  int number = 0;
  int brackets = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const std::size_t start = line.find_first_not_of(" \t");
    if (start == std::string::npos || line[start] == '#') continue;
    if (line.find('\t') < start) refuse_at(name, number, "YAML does not allow tabs for indentation. Use spaces.");
    if (line.starts_with("```")) refuse_at(name, number, "this is a Markdown fence, not YAML. Remove the line.");
    for (const char c : line) {
      if (c == ']' || c == '}') --brackets;
      if ((c == '[' || c == '{') && ++brackets > kMostOpenBrackets) refuse_at(name, number, too_deep());
    }
  }
}

/// `line` counts from 0.
const char* advice_at(std::string_view text, int line) {
  for (; line > 0 && text.find('\n') != std::string_view::npos; --line) text.remove_prefix(text.find('\n') + 1);
  text = text.substr(0, text.find('\n'));
  const auto opens_range = [](unsigned char before, char c) {
    return c == '[' && (std::isalnum(before) != 0 || before == '-');
  };
  if (std::adjacent_find(text.begin(), text.end(), opens_range) != text.end())
    return "Inside { } or [ ], put a host list in quotes: 'node[01-04]'.";
  if (text.find(": >") != std::string_view::npos) return "Put a value that begins with '>' in quotes.";
  return "Check the indentation, brackets and quotes up to here.";
}

}  // namespace

void refuse_at(const std::string& file, int line, std::string_view cause) {
  throw UsageError(fmt::format("{}, line {}: {}", file, line, cause));
}

std::string excerpt(std::string_view text) {
  std::string start(cut_to(text, 60));
  std::replace_if(
      start.begin(), start.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return start.size() < text.size() ? start + "..." : start;
}

Value load(std::string_view text, const std::string& name) {
  if (text.size() > kLargestFile) throw UsageError(fmt::format("{} is larger than the limit of 1 MiB.", name));
  const std::string plain = plain_text(text, name);
  check_lines(plain, name);
  TreeBuilder builder(name);
  try {
    std::istringstream stream(plain);
    YAML::Parser parser(stream);
    // yaml-cpp yields empty documents without end where it meets a stray comma.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == 8) throw UsageError(fmt::format("{} is not valid YAML. Look for a stray ',' or '---'.", name));
    }
  } catch (const YAML::Exception& error) {
    const int line = std::max(error.mark.line, 0);
    refuse_at(name, line + 1, fmt::format("not valid YAML ({}). {}", excerpt(error.msg), advice_at(plain, line)));
  }
  return {builder.root(), name, "the file"};
}

}  // namespace fabricvet::input
