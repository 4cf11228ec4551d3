#include <millrace/detail/arguments.h>
#include <re2/re2.h>

#include "connectors/records/decoder.h"
#include "connectors/records/options.h"
#include "connectors/records/problems.h"

namespace millrace {
namespace {

std::unique_ptr<RE2> compile(const std::string& pattern) {
  // By bytes, so that a line which is not UTF-8 still matches.
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  auto compiled = std::make_unique<RE2>(pattern, options);
  if (!compiled->ok()) fail("the option 'pattern' is not a regular expression as RE2 has them: {}", compiled->error());
  if (compiled->CapturingGroupNames().empty()) fail("the option 'pattern' has no named group, such as (?P<name>\\w+)");
  return compiled;
}

class PatternDecoder final : public Decoder {
 public:
  explicit PatternDecoder(const ReadOptions& options)
      : Decoder(options),
        pattern_(compile(options.pattern)),
        groups_(static_cast<std::size_t>(pattern_->NumberOfCapturingGroups()) + 1) {
    for (const auto& [index, name] : pattern_->CapturingGroupNames())
      columns_.push_back(
          {name, static_cast<std::size_t>(index), declaredType(options, name).value_or(ValueType::String)});
    values_.resize(columns_.size());
  }

  bool decode(std::string_view record) override {
    if (trimmed(record).empty()) return false;
    if (!pattern_->Match({record.data(), record.size()}, 0, record.size(), RE2::UNANCHORED, groups_.data(),
                         static_cast<int>(groups_.size())))
      failRecord("it does not match the pattern");
    detail::ValueView* value = values_.data();
    for (const auto& [name, index, type] : columns_) {
      const re2::StringPiece group = groups_[index];
      *value++ = group.data() == nullptr ? detail::ValueView() : convert({group.data(), group.size()}, type, name);
    }
    return true;
  }

 private:
  struct Column {
    std::string name;
    std::size_t group;
    ValueType type;
  };

  const std::unique_ptr<RE2> pattern_;
  std::vector<re2::StringPiece> groups_;
  std::vector<Column> columns_;
};

}  // namespace

std::vector<std::string> groupsOf(const std::string& pattern) {
  const std::unique_ptr<RE2> compiled = compile(pattern);
  std::vector<std::string> names;
  for (const auto& [index, name] : compiled->CapturingGroupNames()) names.push_back(name);
  return names;
}

std::unique_ptr<Decoder> makePatternDecoder(const ReadOptions& options) {
  return std::make_unique<PatternDecoder>(options);
}

}  // namespace millrace
