#include "windows/state_layout.h"

#include <algorithm>

#include "base/text.h"

namespace millrace {
namespace {

using Kind = PlainPart::Kind;

std::uint32_t typesTakenBy(Kind kind) {
  std::uint32_t types = 0;
  for (auto type = static_cast<unsigned>(ValueType::Null); type <= static_cast<unsigned>(ValueType::Map); ++type) {
    const auto accepts = kind == Kind::Min || kind == Kind::Max ? ExtremeState<true>::accepts : SumState::accepts;
    if (kind == Kind::Count || accepts(static_cast<ValueType>(type))) types |= 1U << type;
  }
  return types;
}

}  // namespace

StateLayout::StateLayout(const std::vector<Aggregate>& aggregates) {
  for (const Aggregate& aggregate : aggregates) {
    const detail::Aggregator& added = *parts_.emplace_back(Part{aggregate.make(), size_}).aggregator;
    size_ += (added.size() + 7) / 8 * 8;
    isTrivial_ &= added.isTrivial();
  }
}

void StateLayout::bind(const std::vector<std::string>& fields) {
  for (const Part& part : parts_) part.aggregator->bind(fields);
  plainParts_.clear();
  for (const auto& [aggregator, offset] : parts_) {
    if (aggregator->kind == Kind::Other) continue;
    plainParts_.push_back({aggregator->kind, static_cast<std::uint32_t>(aggregator->field),
                           static_cast<std::uint32_t>(offset), typesTakenBy(aggregator->kind)});
  }
  hasOnePlainPart_ = isPlain() && parts_.size() == 1;
}

bool StateLayout::isLarge() const {
  return std::ranges::any_of(parts_, [](const Part& part) { return part.aggregator->isLarge; });
}

std::string StateLayout::form() const {
  std::vector<std::string> forms(parts_.size());
  std::ranges::transform(parts_, forms.begin(), [](const Part& part) { return part.aggregator->form(); });
  return join(forms);
}

void StateLayout::construct(void* state) const {
  for (const Part& part : parts_) part.aggregator->construct(part.in(state));
}

void StateLayout::destroy(void* state) const {
  if (isTrivial_) return;
  for (const Part& part : parts_) part.aggregator->destroy(part.in(state));
}

void StateLayout::write(detail::ByteWriter& out, void* state) const {
  for (const Part& part : parts_) part.aggregator->write(out, part.in(state));
}

void StateLayout::read(detail::ByteReader& in, void* state) const {
  for (const Part& part : parts_) part.aggregator->read(in, part.in(state));
}

detail::ValueOps StateLayout::ops() const {
  detail::ValueOps ops{detail::kScopedOffset,
                       detail::kScopedOffset + size_,
                       [this](void* at) { construct(at); },
                       nullptr,
                       nullptr,
                       true};
  if (isTrivial_) return ops;
  ops.destroy = [this](void* at) { destroy(at); };
  ops.moveAndDestroy = [this](void* from, void* to) {
    for (const Part& part : parts_) part.aggregator->moveAndDestroy(part.in(from), part.in(to));
  };
  return ops;
}

detail::ValueCodec StateLayout::codec() const {
  return {[this](detail::ByteWriter& out, void* state) { write(out, state); },
          [this](detail::ByteReader& in, void* state) { read(in, state); }};
}

States::States(const StateLayout& layout, std::size_t count)
    : layout_(&layout), memory_(new std::uint64_t[count * layout.size() / 8]) {
  for (; count_ < count; ++count_) layout.construct(at(count_));
}

States::~States() {
  for (std::size_t index = 0; index < count_; ++index) layout_->destroy(at(index));
}

void* States::renew() {
  layout_->destroy(at());
  layout_->construct(at());
  return at();
}

}  // namespace millrace
