#include <map>

#include "windows/window_store.h"

namespace millrace {
namespace {

using detail::CurrentKey;

/// A session is over once the clock is past its end, since a tuple right at its end still joins it.
class SessionStore final : public WindowStore {
 public:
  SessionStore(const Window& window, const StateLayout& layout, OnResult onResult)
      : WindowStore(window, layout, std::move(onResult)) {}

  void declare(StateDeclarer& state) override {
    const auto write = [this](detail::ByteWriter& out, void* value) {
      out.writeNumber(of(value).byStart.size());
      for (const auto& [start, session] : of(value).byStart) {
        detail::writeState(out, std::pair(start, session.end - start));
        layout_.write(out, session.state.at());
      }
    };
    const auto read = [this](detail::ByteReader& in, void* value) {
      of(value).byStart.clear();
      for (std::uint64_t count = in.readNumber(); count > 0; --count) {
        const auto [start, length] = detail::readState<std::pair<std::int64_t, std::int64_t>>(in);
        layout_.read(in, (of(value).byStart[start] = {start + length, States(layout_, 1)}).state.at());
      }
    };
    state.table("sessions", keys_, form(), {write, read});
    state.member("closed", closedUpTo_, [](std::int64_t& own, std::int64_t former, const FormerTask& /*task*/) {
      own = std::max(own, former);
    });
  }
  detail::KeyedTable& table() override { return keys_; }

  Place place(const CurrentKey& key, std::int64_t first, std::int64_t last) override {
    Sessions& sessions = of(keys_.obtain(key));
    auto& byStart = sessions.byStart;
    const std::int64_t end = last + window_.length;
    auto joined = byStart.upper_bound(first);
    if (joined != byStart.begin() && std::prev(joined)->second.end >= first) {
      --joined;
    } else if (end < closedUpTo_ && (joined == byStart.end() || joined->first > end)) {
      if (byStart.empty()) keys_.erase(key);
      return {nullptr, true};
    } else {
      joined = byStart.emplace_hint(joined, first, Session{end, States(layout_, 1)});
    }
    // Whatever is before the start of an open session and already past may have belonged to one that is over.
    const bool isLate = first < closedUpTo_ && first == joined->first;
    Session& session = joined->second;
    session.end = std::max(session.end, end);
    for (auto next = std::next(joined); next != byStart.end() && next->first <= session.end;
         next = byStart.erase(next)) {
      session.end = std::max(session.end, next->second.end);
      layout_.merge(session.state.at(), next->second.state.at());
    }
    schedule(key, sessions);
    return {session.state.at(), isLate};
  }

  void attach(IOutput& /*unit*/, TaskContext& /*context*/) override {
    keys_.visitKeys([this](const CurrentKey& key, void* value) { schedule(key, of(value)); });
  }

  std::int64_t nextDue() const override { return agenda_.next(); }

  void runNext() override {
    agenda_.takeNext(due_);
    for (const auto& [time, held] : due_) keys_.prefetchExactly(held.view().hash);
    for (const auto& [time, held] : due_) {
      const CurrentKey key = held.view();
      const auto* const found = static_cast<const Sessions*>(keys_.find(key));
      if (found == nullptr || found->scheduledFor != time) continue;
      closeUpTo(time + 1);
      Sessions& sessions = of(keys_.obtain(key));
      if (const auto oldest = sessions.byStart.begin(); oldest->second.end <= time) {
        onResult_(key, oldest->first, oldest->second.end, oldest->second.state.at());
        sessions.byStart.erase(oldest);
      }
      sessions.scheduledFor = detail::kEndOfTime;
      sessions.byStart.empty() ? void(keys_.erase(key)) : schedule(key, sessions);
    }
    keys_.trim();
  }

 private:
  struct Session {
    std::int64_t end;
    States state;
  };
  struct Sessions {
    std::map<std::int64_t, Session> byStart;
    std::int64_t scheduledFor = detail::kEndOfTime;
  };

  static Sessions& of(void* value) { return *static_cast<Sessions*>(value); }

  /// A session that grows keeps its place on the agenda, and is put back when that comes up.
  void schedule(const CurrentKey& key, Sessions& sessions) {
    const std::int64_t end = sessions.byStart.begin()->second.end;
    if (end < sessions.scheduledFor) agenda_.add(sessions.scheduledFor = end, key);
  }

  detail::KeyedTable keys_{detail::ValueLayout<Sessions>::ops()};
  detail::Agenda agenda_;
  std::vector<detail::Agenda::Entry> due_;
};

}  // namespace

std::unique_ptr<WindowStore> makeSessionStore(const Window& window, const StateLayout& layout,
                                              WindowStore::OnResult onResult) {
  return std::make_unique<SessionStore>(window, layout, std::move(onResult));
}

}  // namespace millrace
