#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "input/tree.hpp"
#include "input/yaml.hpp"

namespace fabricvet::input {

Value::Value(std::shared_ptr<const Tree> tree, std::string file, std::string key)
    : tree_(std::move(tree)), file_(std::move(file)), key_(std::move(key)) {}

int Value::line() const { return tree_->line; }

void Value::refuse(std::string_view cause) const { refuse_at(file_, line(), cause); }

Map Value::map(std::span<const std::string_view> known) const {
  if (tree_->kind == Tree::Kind::list) refuse(fmt::format("{} must hold 'key: value' pairs, not a list.", key_));
  if (tree_->kind == Tree::Kind::scalar) refuse_as_not("'key: value' pairs, with a space after each colon");
  std::vector<Map::Entry> entries;
  for (std::size_t i = 0; i + 1 < tree_->children.size(); i += 2) {
    const Value key(tree_->children[i], file_, "key");
    const std::string typed = key.text();
    const bool bare = tree_->children[i + 1]->kind == Tree::Kind::nothing;
    // In braces, "a: 1,5" is two entries.
    if (bare && !entries.empty() && std::isdigit(static_cast<unsigned char>(typed.front())) != 0) {
      key.refuse(fmt::format("'{},{}' has a comma in it. Write decimals with a point, and no thousands separator.",
                             excerpt(tree_->children[i - 1]->text), excerpt(typed)));
    }
    if (bare && typed.find(':') != std::string::npos) {
      key.refuse(fmt::format("'{}' needs a space after its colon.", excerpt(typed)));
    }
    const std::string name(known[key.word(known)]);
    if (std::any_of(entries.begin(), entries.end(), [&](const Map::Entry& entry) { return entry.first == name; })) {
      key.refuse(fmt::format("the key '{}' is given twice. Keep one.", name));
    }
    entries.emplace_back(name, Value(tree_->children[i + 1], file_, name));
  }
  return {*this, std::move(entries)};
}

std::vector<Value> Value::list() const {
  if (tree_->kind == Tree::Kind::nothing) return {};
  if (tree_->kind != Tree::Kind::list) return {*this};
  std::vector<Value> items;
  items.reserve(tree_->children.size());
  for (const auto& child : tree_->children) items.emplace_back(child, file_, "an entry of " + key_);
  return items;
}

std::string Value::text() const {
  if (tree_->kind == Tree::Kind::list || tree_->kind == Tree::Kind::map) {
    refuse(fmt::format("{} takes one value, not a {}.", key_, tree_->kind == Tree::Kind::list ? "list" : "map"));
  }
  std::string_view text = trim(tree_->text);
  // The quotes of a word processor.
  for (const std::string_view quote : {"\u201c", "\u201d", "\u2018", "\u2019"}) {
    if (text.starts_with(quote)) text.remove_prefix(quote.size());
    if (text.ends_with(quote)) text.remove_suffix(quote.size());
  }
  if (text.empty()) refuse(fmt::format("{} has no value. Give it one, or remove it.", key_));
  return std::string(text);
}

std::size_t Value::word(std::span<const std::string_view> known) const {
  std::string typed = excerpt(text());
  std::replace(typed.begin(), typed.end(), ' ', '_');
  try {
    return find_word(typed, known, key_);
  } catch (const UsageError& error) {
    refuse(error.what());
  }
}

void Value::refuse_as_not(std::string_view wanted) const {
  refuse(fmt::format("{} must be {}, not '{}'.", key_, wanted, excerpt(tree_->text)));
}

std::optional<Value> Map::find(std::string_view key) const {
  for (const Entry& entry : entries_) {
    if (entry.first == key) return entry.second;
  }
  return std::nullopt;
}

Value Map::at(std::string_view key) const {
  const std::optional<Value> value = find(key);
  if (!value) whole_.refuse(fmt::format("the key '{}' is missing.", key));
  return *value;
}

}  // namespace fabricvet::input
