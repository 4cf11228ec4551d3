#include "windows/window_unit.h"

#include "values/key.h"
#include "values/unpacking.h"
#include "windows/fields.h"

namespace millrace {
namespace {

Window checked(Window window) {
  checkWindow(window);
  return window;
}

}  // namespace

WindowUnit::WindowUnit(Window window, const std::vector<Aggregate>& aggregates)
    : window_(checked(std::move(window))),
      layout_(aggregates),
      onlyKeyBytes_(detail::packAll(std::array{detail::ValueView()})),
      onlyKey_(detail::storedKey(onlyKeyBytes_)),
      store_(WindowStore::make(
          window_, layout_,
          [this](const detail::CurrentKey& key, std::int64_t start, std::int64_t end, const void* state) {
            const ValueType type = window_.kind == Window::Kind::Count ? ValueType::Int : ValueType::Timestamp;
            if (!window_.keys.empty()) detail::unpackAll(key.bytes, keyValues_);
            onResult(keyValues_, {type, static_cast<std::uint64_t>(start)}, {type, static_cast<std::uint64_t>(end)},
                     state);
          })) {}

void WindowUnit::declareState(StateDeclarer& state) {
  store_->declare(state);
  state.schedule(*store_);
}

std::int64_t WindowUnit::timeIn(const Tuple& tuple, std::size_t field) const {
  if (!window_.timeField.empty()) return timeOf(tuple, field);
  // The system's clock may be set back.
  return window_.isByProcessingTime ? std::max(detail::microsOf(context().now()), store_->closedUpTo()) : 0;
}

UnitDefinition& readByKeys(UnitDefinition& unit, const Source& source, const std::vector<std::string>& keys) {
  return keys.empty() ? unit.globalGrouping(source.unit, source.stream)
                      : unit.fieldsGrouping(source.unit, source.stream, keys);
}

}  // namespace millrace
